// A workgroup's product of a 64 × 16 matrix and a 16 × 64 one, with 8 × 4 results in each thread.

const DEPTH = 16u;

// For each of 16 steps, 64 numbers in fours.
var<workgroup> left: array<vec4f, 256>;
var<workgroup> right: array<vec4f, 256>;

fn outer(rows: vec4f, columns: vec4f) -> mat4x4f {
    return mat4x4(rows.x * columns, rows.y * columns, rows.z * columns, rows.w * columns);
}

fn multiply_one(sums: Sums, thread: u32, depth: u32) -> Sums {
    let columns = right[16u * depth + thread % 16u];
    let row = 16u * depth + thread / 16u;
    return Sums(sums.low + outer(left[row], columns), sums.high + outer(left[row + 8u], columns));
}

fn multiply_four(sums: Sums, thread: u32, depth: u32) -> Sums {
    let half = multiply_one(multiply_one(sums, thread, depth), thread, depth + 1u);
    return multiply_one(multiply_one(half, thread, depth + 2u), thread, depth + 3u);
}

fn whole_fours(count: u32) -> u32 {
    return (count + 3u) & ~3u;
}

// Adds the product of what the threads have just staged: so many steps, rounded up to whole fours.
fn multiply(start: Sums, thread: u32, steps: u32) -> Sums {
    workgroupBarrier();
    var sums = start;
    for (var depth = 0u; depth < steps; depth += 4u) {
        sums = multiply_four(sums, thread, depth);
    }
    workgroupBarrier();
    return sums;
}

// The row and the first column of a thread's `low` results; its `high` ones are 32 rows on.
fn corner_of(thread: u32) -> vec2u {
    return 4u * vec2(thread / 16u, thread % 16u);
}
