// Moves pixels along the generators' flow and an elastic field, with bilinear sampling.
// shared/image.wgsl has the buffers.

const NODES = CELLS + 2u;

// Where following the generator for unit time takes a point: the exponential of its matrix, as a series.
fn flow(generator: mat3x4f, point: vec2f) -> vec2f {
    var moved = point;
    for (var term = TERMS; term > 0u; term--) {
        let place = vec3f(1.0, moved);
        moved = point + vec2f(dot(generator[0].xyz, place), dot(generator[1].xyz, place)) / f32(term);
    }
    return moved;
}

// A quadratic B-spline through random nodes.
fn elastic_shift(pixel: Pixel) -> vec2f {
    let key = example_key(ELASTIC, pixel.example);
    let place = (vec2f(pixel.place) + 0.5) * f32(CELLS) / vec2f(LAST + 1);
    let cell = vec2u(place);
    let ahead = place - vec2f(cell);
    let behind = 1.0 - ahead;
    let weights = mat3x2f(0.5 * behind * behind, 0.5 + ahead * behind, 0.5 * ahead * ahead);
    var shift = vec2f(0.0);
    for (var down = 0u; down < 3u; down++) { // unroll
        for (var across = 0u; across < 3u; across++) { // unroll
            let node = (cell.y + down) * NODES + cell.x + across;
            let moves = vec2f(random_uniform(key, node), random_uniform(key, NODES * NODES + node));
            shift += weights[down].y * weights[across].x * moves;
        }
    }
    return ELASTIC_SIZE * shift;
}

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let pixel = pixel_of(thread);
    if pixel.example >= clock.live {
        return;
    }
    let generator = finite_move(example_key(WARPAMOUNTS, pixel.example), FIXED, SPREAD);
    var origin = CENTRE + flow(generator, vec2f(pixel.place) - CENTRE);
    if ELASTIC_SIZE != 0.0 {
        origin += elastic_shift(pixel);
    }
    origin = clamp(origin, vec2f(0.0), vec2f(LAST));
    let corner = vec2i(origin);
    let past = origin - vec2f(corner);
    let upper = mix(value_at(pixel, corner), value_at(pixel, corner + vec2i(1, 0)), past.x);
    let lower = mix(value_at(pixel, corner + vec2i(0, 1)), value_at(pixel, corner + 1), past.x);
    jets[address(pixel, INTO)] = mix(upper, lower, past.y);
}
