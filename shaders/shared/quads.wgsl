// Arithmetic on quads, which are groups of four consecutive values in a row.

// Returns the indices of a quad's four values within its row.
fn features_of(quad: u32) -> vec4u {
    return 4u * quad + vec4u(0u, 1u, 2u, 3u);
}

// Zeroes the padding in the last quad of a row.
fn trimmed(values: vec4f, quad: u32, width: u32) -> vec4f {
    if width % 4u == 0u {
        return values;
    }
    return select(vec4f(0.0), values, features_of(quad) < vec4u(width));
}

// Returns sum + Σ_d left[d] right[d]. The order is fixed, so that the tile shape does not change the result's bits.
fn add_product(sum: vec4f, left: vec4f, right: mat4x4f) -> vec4f {
    let begun = fma(vec4f(left.y), right[1], fma(vec4f(left.x), right[0], sum));
    return fma(vec4f(left.w), right[3], fma(vec4f(left.z), right[2], begun));
}

// Clamps values to [low, high]. A value that `began` outside that range may stay outside, but move no further out.
fn keep_in_range(values: vec4f, began: vec4f, low: f32, high: f32) -> vec4f {
    return min(max(values, min(began, vec4f(low))), max(began, vec4f(high)));
}
