//! The models that the tests load.

use std::time::Duration;

use ascend_typestate::DataType;
use ascend_typestate::sim::{Simulator, StandIn};

use crate::rig::a2;

/// `y = 2x`, with the given shape.
pub fn double(shape: &[i64]) -> StandIn {
    StandIn::new(|inputs, outputs| {
        for (y, x) in outputs
            .get_mut::<f32>(0)?
            .iter_mut()
            .zip(inputs.get::<f32>(0)?)
        {
            *y = 2.0 * x;
        }
        Ok(())
    })
    .input("x", DataType::F32, shape)
    .output("y", DataType::F32, shape)
}

/// Scales bytes by a float, and says which of the results are above 10.
fn mixed() -> StandIn {
    StandIn::new(|inputs, outputs| {
        let scale = inputs.get::<f32>(1)?[0];
        for (index, &pixel) in inputs.get::<u8>(0)?.iter().enumerate() {
            let scaled = (f32::from(pixel) * scale) as i64;
            outputs.get_mut::<i64>(0)?[index] = scaled;
            outputs.get_mut::<u8>(1)?[index] = u8::from(scaled > 10);
        }
        Ok(())
    })
    .input("pixels", DataType::U8, [3])
    .input("scale", DataType::F32, [1])
    .output("scaled", DataType::I64, [3])
    .output("bright", DataType::Bool, [3])
}

/// Registers `double.om`, `batched.om`, `mixed.om` and `long.om`, which has 1,000 operators.
pub fn stocked(sim: Simulator) -> Simulator {
    let timed = double(&[1, 2])
        .operator("load", "Data", Duration::from_nanos(1500))
        .operator("twice", "Mul", Duration::from_micros(7));
    let long = (0..1000).fold(double(&[1, 2]), |model, index| {
        model.operator(format!("op{index}"), "Add", Duration::from_micros(1))
    });
    sim.register_bytes(*b"the bytes of double.om", timed.clone())
        .unwrap();
    for (path, model) in [
        ("double.om", timed),
        ("batched.om", double(&[-1, 2]).batch_gears([4, 1, 2])),
        ("mixed.om", mixed()),
        ("long.om", long),
    ] {
        sim.register_path(path, model).unwrap();
    }
    sim
}

pub fn host() -> Simulator {
    stocked(a2())
}
