use std::path::Path;

use ascend_typestate::model::{HostInput, HostTensor};
use ascend_typestate::{Model, Result, Runtime};

use super::context;

fn run_on_zeros<S>(model: &mut Model<'_, S>) -> Result<Vec<HostTensor>> {
    let zeros: Vec<_> = model.inputs().iter().map(HostTensor::zeroed).collect();
    model.run_mixed(
        &zeros
            .iter()
            .map(|tensor| tensor as &dyn HostInput)
            .collect::<Vec<_>>(),
    )
}

pub fn any_model_runs_and_reports(acl: &Runtime, path: &Path) -> Result<()> {
    let context = context(acl)?;
    let bound = context.bind()?;
    let mut model = bound.load_model(path)?;
    let outputs = run_on_zeros(&mut model)?;
    assert_eq!(outputs.len(), model.outputs().len());

    let mut copy = bound.load_model_from_bytes(&std::fs::read(path).unwrap())?;
    assert_eq!(
        (copy.inputs(), copy.outputs()),
        (model.inputs(), model.outputs())
    );
    for size in copy.batch_sizes().to_vec() {
        copy.set_batch_size(size)?;
        run_on_zeros(&mut copy)?;
    }
    copy.unload()?;

    let (mut model, records) = model.subscribe(acl.create_subscribe_config()?)?;
    run_on_zeros(&mut model)?;
    model.unsubscribe()?.unload()?;
    assert_eq!(records.losses().total(), 0);
    let records: Vec<_> = records.collect();
    assert!(!records.is_empty() && records.iter().all(|record| !record.name().is_empty()));
    println!("{} records, the first {:?}", records.len(), records[0]);
    Ok(())
}
