use ascend_typestate::Model;
use std::thread;

fn run(model: &mut Model<'_>, twin: &mut Model<'_>) {
    thread::scope(|threads| {
        threads.spawn(|| model.run::<f32>(&[&[1.0f32; 4]]));
        threads.spawn(|| twin.run::<f32>(&[&[2.0f32; 4]]));
    });
}

fn main() {}
