// From fields to the next states of a binary unit, as in rule.rs.

// A state's log weight is `own · field + reference · reference bias`, times the slot's value.
struct Beta {
    own: f32,
    reference: f32,
}

fn beta_of(batch: u32) -> Beta {
    let place = 2u * (params.input_first + batch % params.input_length);
    return Beta(bitcast<f32>(input[place]), bitcast<f32>(input[place + 1u]));
}

fn is_frozen(beta: Beta) -> bool {
    return beta.own > 1e38;
}

fn next_states(states: vec4<bool>, field: vec4f, reference: f32, beta: Beta, draws: vec4f) -> vec4<bool> {
    if is_frozen(beta) {
        return select(states, field > vec4(0.0), abs(field) > vec4(params.tolerance));
    }
    let log_odds = 2.0 * beta.own * field + 2.0 * beta.reference * reference;
    let positive = log_odds > vec4(0.0);
    let odds = exp(-abs(log_odds));
    if params.metropolis != 0u {
        return positive != ((draws < odds) & (states == positive));
    }
    return positive != (fma(draws, odds, draws) < odds);
}
