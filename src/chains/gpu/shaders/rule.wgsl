// From fields to the next states of a binary unit, as in rule.rs.

// A state's log weight is `gain · field + pull · base`, times its value.
struct Heat {
    gain: f32,
    pull: f32,
}

fn heat_of(batch: u32) -> Heat {
    let place = 2u * (task.input_first + batch % task.input_length);
    return Heat(bitcast<f32>(input[place]), bitcast<f32>(input[place + 1u]));
}

fn is_frozen(heat: Heat) -> bool {
    return heat.gain > 1e38;
}

fn next_states(states: vec4<bool>, field: vec4f, base: f32, heat: Heat, draws: vec4f) -> vec4<bool> {
    if is_frozen(heat) {
        return select(states, field > vec4(0.0), abs(field) > vec4(task.slack));
    }
    let log_odds = 2.0 * heat.gain * field + 2.0 * heat.pull * base;
    let upward = log_odds > vec4(0.0);
    let odds = exp(-abs(log_odds));
    if task.metropolis != 0u {
        return upward != ((draws < odds) & (states == upward));
    }
    return upward != (fma(draws, odds, draws) < odds);
}
