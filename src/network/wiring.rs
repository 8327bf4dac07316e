//! The passes through a network, as operations.

use crate::op::*;

/// A network whose weights have their places among a back end's tensors.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    pub layers: Vec<Layer>,
    pub widths: Vec<usize>,
    pub activation: Activation,
    pub activated_last: bool,
}

impl Stack {
    /// Gives the network its buffers in a pass, reading from `input`.
    pub fn wire(&self, pass: &mut Pass, input: BufferId) -> Wiring {
        let mut from = input;
        let stage = |(at, &layer): (usize, &Layer)| {
            let width = self.widths[at + 1];
            let activated = self.activated_last || at + 1 < self.layers.len();
            let gate = activated.then(|| Gate { activation: self.activation, memo: pass.buffer(width), pulled: false });
            let values = pass.buffer(width);
            Stage { layer, from: std::mem::replace(&mut from, values), values, adjoints: pass.buffer(width), gate }
        };
        Wiring { stages: self.layers.iter().enumerate().map(stage).collect() }
    }

    /// The same, with a buffer of its own for the inputs.
    pub fn wire_alone(&self, pass: &mut Pass) -> Wiring {
        let input = pass.buffer(self.widths[0]);
        self.wire(pass, input)
    }

    /// The pass that gives each example's outputs.
    pub fn prediction(&self) -> Pass {
        let mut pass = Pass::default();
        let wiring = self.wire_alone(&mut pass);
        wiring.gather(&mut pass, Field::Inputs, Planes::PRIMAL);
        wiring.read_out(&mut pass, Planes::PRIMAL);
        pass
    }
}

/// One layer's buffers: z, z′ and δa.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    pub layer: Layer,
    pub from: BufferId,
    pub values: BufferId,
    pub adjoints: BufferId,
    pub gate: Option<Gate>,
}

impl Stage {
    fn gate(&self, pass: &mut Pass, planes: Planes, pulled: bool) -> Option<Gate> {
        self.gate.map(|gate| Gate { memo: pass.span(gate.memo, planes).buffer, pulled, ..gate })
    }

    fn forward(&self, pass: &mut Pass, planes: Planes, pulled: bool) {
        let (into, gate) = (pass.span(self.values, planes), self.gate(pass, planes, pulled));
        pass.push(Forward { layer: self.layer, from: self.from, into, gate });
    }

    /// Adds this layer's gradient, from the adjoints of these planes.
    pub fn learn(&self, pass: &mut Pass, planes: Planes) {
        let adjoints = pass.span(self.adjoints, planes);
        pass.push(WeightGrad { layer: self.layer, input: Some(self.from), adjoints });
    }
}

/// A network with buffers in a pass. A plane has the same number in all of them.
#[derive(Clone, Debug)]
pub(crate) struct Wiring {
    pub stages: Vec<Stage>,
}

impl Wiring {
    fn last(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }

    pub fn input(&self) -> BufferId {
        self.stages[0].from
    }

    /// y and ẏ.
    pub fn outputs(&self) -> BufferId {
        self.last().values
    }

    /// δy and δẏ.
    pub fn adjoints(&self) -> BufferId {
        self.last().adjoints
    }

    /// Copies each example's rows of a table into these planes of the input.
    pub fn gather(&self, pass: &mut Pass, field: Field, planes: Planes) {
        let into = pass.span(self.input(), planes);
        pass.push(Gather { field, into, mix: Mix::Each });
    }

    /// y = f(x) in plane 0, and ẏ = Jτ in the others.
    pub fn forward(&self, pass: &mut Pass, planes: Planes) {
        self.stages.iter().for_each(|stage| stage.forward(pass, planes, false));
    }

    /// The same, with the results read back.
    pub fn read_out(&self, pass: &mut Pass, planes: Planes) {
        self.forward(pass, planes);
        pass.outputs.push(planes.of(self.outputs()));
    }

    /// Puts output vectors v in these planes, after a forward pass of plane 0.
    pub fn probe(&self, pass: &mut Pass, planes: Planes, vectors: Vectors) {
        let into = pass.span(self.adjoints(), planes);
        pass.push(Probe { outputs: self.outputs(), into, vectors, gate: self.last().gate });
    }

    /// Turns each probed v into Jᵀv, in the same plane of the input.
    pub fn pull_back(&self, pass: &mut Pass, planes: Planes) {
        (1..self.stages.len()).rev().for_each(|at| self.step_back(pass, at, planes, Planes::NONE));
        let (first, into) = (self.stages[0], pass.span(self.input(), planes));
        pass.push(Backward { layer: first.layer, from: first.adjoints, into, gate: None, settled: Planes::NONE });
    }

    /// Takes planes that were pulled back forward again. Their gradient needs no ẏ, so that is left out unless asked for.
    pub fn push_forward(&self, pass: &mut Pass, planes: Planes, to_outputs: bool) {
        let stages = &self.stages[..self.stages.len() - usize::from(!to_outputs)];
        stages.iter().for_each(|stage| stage.forward(pass, planes, true));
    }

    /// From the adjoints of layer `at` to those of the layer below.
    pub fn step_back(&self, pass: &mut Pass, at: usize, planes: Planes, settled: Planes) {
        let (stage, below) = (self.stages[at], self.stages[at - 1]);
        let (into, gate) = (pass.span(below.adjoints, planes), below.gate(pass, planes, !planes.has_primal()));
        pass.push(Backward { layer: stage.layer, from: stage.adjoints, into, gate, settled });
    }

    /// Adds every layer's gradient, from the seeded adjoints of `jets` and the `pulled` planes that follow them.
    pub fn backward(&self, pass: &mut Pass, jets: Planes, pulled: Planes) {
        for (at, stage) in self.stages.iter().enumerate().rev() {
            stage.learn(pass, Planes::between(0, jets.count + pulled.count));
            if at > 0 {
                self.step_back(pass, at, jets, pulled);
            }
        }
    }

    /// The Jacobian as `[output][input]` planes of the input, or where that is cheaper as `[input][output]` planes of
    /// the outputs. The latter needs the unit vectors in the input's planes from 1 on, which `fill_axes` supplies.
    pub fn jacobian(&self, pass: &mut Pass, fill_axes: impl FnOnce(&mut Pass, Planes)) -> Span {
        let (inputs, outputs) = (pass.buffers[self.input()].width, pass.buffers[self.outputs()].width);
        let planes = Planes::PRIMAL.next(inputs.min(outputs));
        if inputs < outputs {
            pass.span(self.input(), planes);
            fill_axes(pass, planes);
            self.forward(pass, Planes::between(0, planes.end()));
            return planes.of(self.outputs());
        }
        self.forward(pass, Planes::PRIMAL);
        self.probe(pass, planes, Vectors::Units);
        self.pull_back(pass, planes);
        planes.of(self.input())
    }
}
