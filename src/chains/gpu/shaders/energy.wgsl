// Sums in 64-bit fixed point, low word first. They are exact, so their order does not matter.

fn negated(number: vec2u) -> vec2u {
    return add_fixed(~number, vec2(1u, 0u));
}

fn add_fixed(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < b.x));
}

fn to_fixed(number: f32) -> vec2u {
    let size = abs(number) * task.magnifier;
    let fixed = vec2(u32(fract(size) * 0x1p32f), u32(size));
    return select(fixed, negated(fixed), number < 0.0);
}

fn add_to_total(chain: u32, part: vec2u) {
    let place = 2u * (task.first_total + chain);
    let low = atomicAdd(&totals[place], part.x) + part.x;
    atomicAdd(&totals[place + 1u], part.y + u32(low < part.x));
}

// The sums of four chains.
struct Tally {
    low: vec4u,
    high: vec4u,
}

fn add_term(tally: Tally, feature: Feature, first: u32, plus: vec2u, minus: vec2u) -> Tally {
    let live = four_bits(feature.live, first);
    let negative = four_bits(feature.negative, first);
    let low = select(vec4(0u), select(vec4(plus.x), vec4(minus.x), negative), live);
    let high = select(vec4(0u), select(vec4(plus.y), vec4(minus.y), negative), live);
    let sum = tally.low + low;
    return Tally(sum, tally.high + high + vec4u(sum < low));
}

fn add_tally(chain: u32, tally: Tally) {
    for (var offset = 0u; offset < 4u; offset++) {
        add_to_total(chain + offset, vec2(tally.low[offset], tally.high[offset]));
    }
}

// Adds weight times feature to the totals. A thread takes a chunk of terms in 16 chains.
@compute @workgroup_size(THREADS)
fn sum_energies(@builtin(global_invocation_id) id: vec3u) {
    let number = thread_number(id);
    let half = number % (2u * task.words);
    let first = number / (2u * task.words) * task.chunk;
    if first >= task.count {
        return;
    }
    var a = Tally();
    var b = Tally();
    var c = Tally();
    var d = Tally();
    let bit = half % 2u * 16u;
    for (var term = first; term < min(first + task.chunk, task.count); term++) {
        var plus = vec2(0u);
        for (var plane = 0u; plane < task.planes; plane++) {
            let weight = weights[plane * task.weight_count + task.first_weight + term];
            plus = add_fixed(plus, to_fixed(weight));
        }
        if any(plus != vec2(0u)) {
            let minus = negated(plus);
            let feature = term_feature(term, half / 2u, NONE);
            a = add_term(a, feature, bit, plus, minus);
            b = add_term(b, feature, bit + 4u, plus, minus);
            c = add_term(c, feature, bit + 8u, plus, minus);
            d = add_term(d, feature, bit + 12u, plus, minus);
        }
    }
    add_tally(16u * half, a);
    add_tally(16u * half + 4u, b);
    add_tally(16u * half + 8u, c);
    add_tally(16u * half + 12u, d);
}
