//! Submits launches to the device, in batches that are short enough not to trigger the driver's watchdog.

use super::context::Gpu;
use crate::Result;
use std::collections::VecDeque;

/// The most arithmetic in one submission. It keeps even a slow GPU under the two seconds at which Windows resets it.
pub(crate) const SUBMISSION_FLOPS: u64 = 40_000_000_000;

/// One dispatch of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub pipeline: &'a wgpu::ComputePipeline,
    pub groups: [Option<&'a wgpu::BindGroup>; 3],
    /// The dynamic offset of the uniforms in bind group 0, if there are any.
    pub offset: Option<u32>,
    pub workgroups: usize,
    pub flops: u64,
}

impl Launch<'_> {
    /// Records the dispatch. If one dimension cannot hold the workgroups it uses a 2D grid, which may add spare ones.
    fn record(self, gpu: &Gpu, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(self.pipeline);
        for (group, at) in self.groups.into_iter().flatten().zip(0..) {
            pass.set_bind_group(at, group, if at == 0 { self.offset.as_slice() } else { &[] });
        }
        let rows = self.workgroups.div_ceil(gpu.limits.max_compute_workgroups_per_dimension as usize);
        pass.dispatch_workgroups(self.workgroups.div_ceil(rows) as u32, rows as u32, 1);
    }
}

/// Splits launches, in order, into groups that each stay within [`SUBMISSION_FLOPS`] or are a single launch.
fn submissions<T>(launches: &[T], flops: impl Fn(&T) -> u64) -> impl Iterator<Item = &[T]> {
    let mut rest = launches;
    std::iter::from_fn(move || {
        let mut total = 0;
        let fitting = rest.iter().take_while(|launch| {
            total += flops(launch);
            total <= SUBMISSION_FLOPS
        });
        rest.split_off(..fitting.count().max(1))
    })
}

/// The submissions that may still be running. There are at most two, so that the host cannot run far ahead.
#[derive(Default)]
pub(crate) struct InFlight(VecDeque<Option<wgpu::SubmissionIndex>>);

impl InFlight {
    pub fn submit(&mut self, gpu: &Gpu, launches: &[Launch]) -> Result<()> {
        for run in submissions(launches, |launch| launch.flops) {
            self.0.push_back(gpu.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                run.iter().for_each(|launch| launch.record(gpu, &mut pass));
            }));
            if self.0.len() > 2 {
                gpu.wait(self.0.pop_front().flatten())?;
            }
        }
        Ok(())
    }

    pub fn wait(&mut self, gpu: &Gpu) -> Result<()> {
        self.0.drain(..).try_for_each(|submission| gpu.wait(submission))
    }
}

/// Runs the launches, and returns each one's time in seconds, or `None` if the device has no timestamp queries.
pub(super) fn time_each(gpu: &Gpu, launches: &[Launch]) -> Result<Vec<Option<f64>>> {
    if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
        return InFlight::default().submit(gpu, launches).map(|()| vec![None; launches.len()]);
    }
    let query_set = &gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count: 2,
    });
    let ticks = gpu.buffer(16, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC);
    let time = |launch: &Launch| {
        let (beginning_of_pass_write_index, end_of_pass_write_index) = (Some(0), Some(1));
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index,
            end_of_pass_write_index,
        });
        gpu.wait(gpu.submit(|encoder| {
            launch.record(
                gpu,
                &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
            );
        }))?;
        gpu.submit(|encoder| encoder.resolve_query_set(query_set, 0..2, &ticks, 0));
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&gpu.download(&ticks, 0..4)?));
        Ok(Some(end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period()) * 1e-9))
    };
    launches.iter().map(time).collect()
}

#[cfg(test)]
mod tests {
    use super::{SUBMISSION_FLOPS, submissions};

    #[test]
    fn submissions_are_cut_between_launches() {
        let tenths = [4, 6, 1, 25, 0, 9, 2];
        let runs: Vec<_> = submissions(&tenths, |tenths| tenths * SUBMISSION_FLOPS / 10).collect();
        assert_eq!(runs, [&[4, 6][..], &[1], &[25], &[0, 9], &[2]]);
    }
}
