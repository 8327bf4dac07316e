//! WGSL functions, pasted into a compute shader. Without an adapter the tests fail.

use super::*;
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// A shader that calls `name`'s function for each example. It has names of its own that the function also uses inside.
fn shader(functions: &str, name: &str, model: &Model) -> String {
    let (inputs, outputs) = (model.schema().inputs, model.schema().outputs);
    format!(
        "{functions}
        @group(0) @binding(0) var<storage> rows: array<f32>;
        @group(0) @binding(1) var<storage, read_write> results: array<f32>;
        const SILU = 7;
        fn activate() {{}}
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) {{
            var x: array<f32, {inputs}>;
            for (var d = 0u; d < {inputs}; d++) {{ x[d] = rows[id.x * {inputs} + d]; }}
            var found = {name}_predict(x);
            let first = id.x * {outputs} * (1 + {inputs});
            for (var k = 0u; k < {outputs}; k++) {{ results[first + k] = found.y[k]; }}
            for (var at = 0u; at < {outputs} * {inputs}; at++) {{
                results[first + {outputs} + at] = found.jacobian[at / {inputs}][at % {inputs}];
            }}
        }}"
    )
}

fn run((device, queue): &(wgpu::Device, wgpu::Queue), shader: &str, model: &Model, data: &Dataset) -> Vec<f64> {
    let source = wgpu::ShaderSource::Wgsl(shader.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffer = |values: &[f32], usage| {
        device.create_buffer_init(&BufferInitDescriptor { label: None, contents: bytemuck::cast_slice(values), usage })
    };
    let unwritten = vec![f32::NAN; data.len() * model.schema().outputs * (1 + data.input_count())];
    let x = buffer(&data.inputs().iter().map(|&value| value as f32).collect::<Vec<_>>(), BufferUsages::STORAGE);
    let found = buffer(&unwritten, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let copy = buffer(&unwritten, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let entries = [(0, &x), (1, &found)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let layout = &pipeline.get_bind_group_layout(0);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

    let mut commands = device.create_command_encoder(&Default::default());
    {
        let mut pass = commands.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(data.len() as u32, 1, 1);
    }
    commands.copy_buffer_to_buffer(&found, 0, &copy, 0, None);
    queue.submit([commands.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let bytes = copy.get_mapped_range(..).unwrap();
    bytemuck::cast_slice::<u8, f32>(&bytes).iter().map(|&value| value.into()).collect()
}

#[test]
fn every_kind_of_model_runs_beside_the_others() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let gpu = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let cases = cases();
    let functions: String =
        (0..).zip(&cases).map(|(at, (model, _))| model.to_wgsl(&format!("Wing {at}")).unwrap()).collect();
    assert!(!functions.contains(['`', '\\', '$']), "it can be pasted into a JavaScript string");
    for (at, (model, data)) in cases.iter().enumerate() {
        assert_predicts(&run(&gpu, &shader(&functions, &format!("wing_{at}"), model), model, data), model, data);
    }
}

#[test]
fn what_a_shader_cannot_hold_is_refused() {
    let refusal = |hidden: &'static [usize], data| {
        committee::model(&[(1.0, hidden, Activation::Silu)], &data).to_wgsl("wing").unwrap_err().to_string()
    };
    assert!(refusal(&[257], values(1, 1)).contains("257 inputs or units in a layer"));
    assert!(refusal(&[128, 128], values(1, 1)).contains("17408 weights"));
    assert!(refusal(&[2], values(33, 32)).contains("1056 entries in its Jacobian"));
    assert!(far_from_zero().0.to_wgsl("wing").unwrap_err().to_string().contains("would lose an input"));
}
