//! A small classifier, as a stand-in for the simulator.
//!
//! It says which quadrant a point is in. The hidden layer splits each coordinate into its positive
//! and negative part, and the last layer adds up the two parts of each quadrant.

use std::time::Duration;

use ascend_typestate::DataType;
use ascend_typestate::sim::StandIn;

pub const CLASSES: usize = 4;

const HIDDEN: [[f32; 2]; 4] = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
const LAST: [[f32; 4]; CLASSES] = [
    [1.0, 0.0, 1.0, 0.0],
    [0.0, 1.0, 1.0, 0.0],
    [0.0, 1.0, 0.0, 1.0],
    [1.0, 0.0, 0.0, 1.0],
];

fn dot(weights: &[f32], values: &[f32]) -> f32 {
    weights
        .iter()
        .zip(values)
        .map(|(weight, value)| weight * value)
        .sum()
}

fn forward(point: &[f32]) -> [f32; CLASSES] {
    let hidden = HIDDEN.map(|weights| dot(&weights, point).max(0.0));
    let scores = LAST.map(|weights| dot(&weights, &hidden).exp());
    scores.map(|score| score / scores.iter().sum::<f32>())
}

/// The operators' durations are invented: the simulator models the records, not the speed.
pub fn stand_in() -> StandIn {
    StandIn::new(|inputs, outputs| {
        let rows = outputs.get_mut::<f32>(0)?.chunks_mut(CLASSES);
        for (row, point) in rows.zip(inputs.get::<f32>(0)?.chunks(2)) {
            row.copy_from_slice(&forward(point));
        }
        Ok(())
    })
    .input("points", DataType::F32, [-1, 2])
    .output("probabilities", DataType::F32, [-1, CLASSES as i64])
    .batch_gears([1, 8])
    .operator("hidden", "MatMul", Duration::from_micros(18))
    .operator("hidden/relu", "Relu", Duration::from_micros(4))
    .operator("last", "MatMul", Duration::from_micros(21))
    .operator("softmax", "SoftmaxV2", Duration::from_micros(9))
}
