//! The passes through a network, as operations.

use crate::op::*;

/// Where a network's weights are among a back end's tensors.
#[derive(Clone, Debug)]
pub(crate) struct NetworkTensors {
    pub layers: Vec<Layer>,
    pub widths: Vec<usize>,
    pub activation: Activation,
    pub activated_last: bool,
}

impl NetworkTensors {
    /// Gives the network its buffers in a pass, reading from `input`.
    pub fn add_buffers_after(&self, pass: &mut Pass, input: BufferId) -> NetworkBuffers {
        let mut from = input;
        let buffers = |(at, &layer): (usize, &Layer)| {
            let width = self.widths[at + 1];
            let activated = self.activated_last || at + 1 < self.layers.len();
            let activation = activated.then(|| SavedActivation {
                function: self.activation,
                saved: pass.buffer(width),
                backward_first: false,
            });
            let values = pass.buffer(width);
            LayerBuffers {
                layer,
                from: std::mem::replace(&mut from, values),
                values,
                adjoints: pass.buffer(width),
                activation,
            }
        };
        NetworkBuffers { layers: self.layers.iter().enumerate().map(buffers).collect() }
    }

    /// The same, with a buffer of its own for the inputs.
    pub fn add_buffers(&self, pass: &mut Pass) -> NetworkBuffers {
        let input = pass.buffer(self.widths[0]);
        self.add_buffers_after(pass, input)
    }

    /// The pass that gives each example's outputs.
    pub fn prediction(&self) -> Pass {
        let mut pass = Pass::default();
        let network = self.add_buffers(&mut pass);
        network.gather(&mut pass, Field::Inputs, Slabs::PRIMAL);
        network.read_out(&mut pass, Slabs::PRIMAL);
        pass
    }
}

/// One layer's buffers: z, z′ and δa.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LayerBuffers {
    pub layer: Layer,
    pub from: BufferId,
    pub values: BufferId,
    pub adjoints: BufferId,
    pub activation: Option<SavedActivation>,
}

impl LayerBuffers {
    fn activation(&self, pass: &mut Pass, slabs: Slabs, backward_first: bool) -> Option<SavedActivation> {
        self.activation.map(|activation| SavedActivation {
            saved: pass.span(activation.saved, slabs).buffer,
            backward_first,
            ..activation
        })
    }

    fn forward(&self, pass: &mut Pass, slabs: Slabs, backward_first: bool) {
        let (into, activation) = (pass.span(self.values, slabs), self.activation(pass, slabs, backward_first));
        pass.push(Forward { layer: self.layer, from: self.from, into, activation });
    }

    /// Adds this layer's gradient, from the adjoints of these slabs.
    pub fn weight_grad(&self, pass: &mut Pass, slabs: Slabs) {
        let adjoints = pass.span(self.adjoints, slabs);
        pass.push(WeightGrad { layer: self.layer, input: Some(self.from), adjoints });
    }
}

/// A network with buffers in a pass. A slab has the same number in all of them.
#[derive(Clone, Debug)]
pub(crate) struct NetworkBuffers {
    pub layers: Vec<LayerBuffers>,
}

impl NetworkBuffers {
    fn last(&self) -> &LayerBuffers {
        &self.layers[self.layers.len() - 1]
    }

    pub fn input(&self) -> BufferId {
        self.layers[0].from
    }

    /// y and ẏ.
    pub fn outputs(&self) -> BufferId {
        self.last().values
    }

    /// δy and δẏ.
    pub fn adjoints(&self) -> BufferId {
        self.last().adjoints
    }

    /// Copies each example's rows of a table into these slabs of the input.
    pub fn gather(&self, pass: &mut Pass, field: Field, slabs: Slabs) {
        let into = pass.span(self.input(), slabs);
        pass.push(Gather { field, into, mix: Mix::Each });
    }

    /// y = f(x) in slab 0, and ẏ = Jτ in the others.
    pub fn forward(&self, pass: &mut Pass, slabs: Slabs) {
        self.layers.iter().for_each(|buffers| buffers.forward(pass, slabs, false));
    }

    /// The same, with the results read back.
    pub fn read_out(&self, pass: &mut Pass, slabs: Slabs) {
        self.forward(pass, slabs);
        pass.outputs.push(slabs.of(self.outputs()));
    }

    /// Puts cotangents v in these slabs, after a forward pass of slab 0.
    pub fn cotangents(&self, pass: &mut Pass, slabs: Slabs, vectors: Cotangent) {
        let into = pass.span(self.adjoints(), slabs);
        pass.push(Cotangents { outputs: self.outputs(), into, vectors, activation: self.last().activation });
    }

    /// Turns each cotangent v into the vector–Jacobian product Jᵀv, in the same slab of the input.
    pub fn vjp(&self, pass: &mut Pass, slabs: Slabs) {
        (1..self.layers.len()).rev().for_each(|at| self.step_back(pass, at, slabs, Slabs::NONE));
        let (first, into) = (self.layers[0], pass.span(self.input(), slabs));
        pass.push(Backward { layer: first.layer, from: first.adjoints, into, activation: None, deferred: Slabs::NONE });
    }

    /// Takes slabs that went backward first through the forward pass. Their weight gradient needs no ẏ, so the last
    /// layer is left out unless `to_outputs` is set.
    pub fn push_forward(&self, pass: &mut Pass, slabs: Slabs, to_outputs: bool) {
        let layers = &self.layers[..self.layers.len() - usize::from(!to_outputs)];
        layers.iter().for_each(|buffers| buffers.forward(pass, slabs, true));
    }

    /// From the adjoints of layer `at` to those of the layer below.
    pub fn step_back(&self, pass: &mut Pass, at: usize, slabs: Slabs, deferred: Slabs) {
        let (buffers, below) = (self.layers[at], self.layers[at - 1]);
        let (into, activation) = (pass.span(below.adjoints, slabs), below.activation(pass, slabs, !slabs.has_primal()));
        pass.push(Backward { layer: buffers.layer, from: buffers.adjoints, into, activation, deferred });
    }

    /// Adds every layer's gradient, from the output adjoints of `jets` and from the `vjps`, which follow them and
    /// already have their adjoints.
    pub fn backward(&self, pass: &mut Pass, jets: Slabs, vjps: Slabs) {
        for (at, buffers) in self.layers.iter().enumerate().rev() {
            buffers.weight_grad(pass, Slabs::between(0, jets.count + vjps.count));
            if at > 0 {
                self.step_back(pass, at, jets, vjps);
            }
        }
    }

    /// The Jacobian as `[output][input]` slabs of the input, or where that is cheaper as `[input][output]` slabs of
    /// the outputs. The latter needs the unit vectors in the input's slabs from 1 on, which `fill_axes` supplies.
    pub fn jacobian(&self, pass: &mut Pass, fill_axes: impl FnOnce(&mut Pass, Slabs)) -> Span {
        let (inputs, outputs) = (pass.buffers[self.input()].width, pass.buffers[self.outputs()].width);
        let slabs = Slabs::PRIMAL.next(inputs.min(outputs));
        if inputs < outputs {
            pass.span(self.input(), slabs);
            fill_axes(pass, slabs);
            self.forward(pass, Slabs::between(0, slabs.end()));
            return slabs.of(self.outputs());
        }
        self.forward(pass, Slabs::PRIMAL);
        self.cotangents(pass, slabs, Cotangent::Units);
        self.vjp(pass, slabs);
        slabs.of(self.input())
    }
}
