// Counter-based random numbers: Threefry-4×32 in 13 rounds (Salmon, Moraes, Dror and Shaw 2011).
// It needs no wide multiplication, which WGSL lacks.

fn round_of(x: vec4u, turns: vec2u) -> vec4u {
    let sums = x.xz + x.yw;
    let mixed = ((x.yw << turns) | (x.yw >> (32u - turns))) ^ sums;
    return vec4(sums.x, mixed.y, sums.y, mixed.x);
}

fn early_rounds(x: vec4u) -> vec4u {
    let half = round_of(round_of(x, vec2(10u, 26u)), vec2(11u, 21u));
    return round_of(round_of(half, vec2(13u, 27u)), vec2(23u, 5u));
}

fn late_rounds(x: vec4u) -> vec4u {
    let half = round_of(round_of(x, vec2(6u, 20u)), vec2(17u, 11u));
    return round_of(round_of(half, vec2(25u, 10u)), vec2(18u, 20u));
}

fn threefry(counter: vec4u, key: vec4u) -> vec4u {
    let parity = 0x1bd11bdau ^ key.x ^ key.y ^ key.z ^ key.w;
    var x = early_rounds(counter + key) + vec4(key.yzw, parity + 1u);
    x = late_rounds(x) + vec4(key.zw, parity, key.x + 2u);
    x = early_rounds(x) + vec4(key.w, parity, key.x, key.y + 3u);
    return round_of(x, vec2(6u, 20u)).xwzy;
}

// Four numbers between 0 and 1, in steps of 2⁻³² near 0, where precision matters.
fn uniforms(chain: u32, slot: u32) -> vec4f {
    let counter = vec4(chain, slot, params.sweep_low, params.sweep_high);
    let whole = threefry(counter, vec4(params.seed_low, params.seed_high, 0u, 0u));
    return fma(vec4f(whole), vec4(0x1p-32f), vec4(0x1p-33f));
}
