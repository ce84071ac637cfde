//! Which libraries to take from one directory.

use std::path::Path;

use super::Miss;
use super::loaded::Loaded;
use super::object::{Object, refuse_stub};
use crate::driver::{Function, Library};

/// A library that lacks one of these is no runtime. Any other function may be absent until
/// something needs it.
const ESSENTIAL: [Function; 12] = [
    Function::aclInit,
    Function::aclFinalize,
    Function::aclrtGetDeviceCount,
    Function::aclrtSetDevice,
    Function::aclrtResetDevice,
    Function::aclrtCreateContext,
    Function::aclrtDestroyContext,
    Function::aclrtSetCurrentContext,
    Function::aclrtGetCurrentContext,
    Function::aclrtCreateStream,
    Function::aclrtDestroyStream,
    Function::aclrtSynchronizeStream,
];

/// A function of `libascend_hal.so`. Where no driver is installed, the vendor's `set_env.sh` puts
/// a stub of that library on the path, and the real runtime loads on top of it.
const DRIVER_SYMBOL: &str = "drvGetDevNum";

const PROFILER_FILE: &str = "libmsprofiler.so";

/// How a release divides its functions among files.
pub(super) struct Layout {
    pub runtime_file: &'static str,
    model_file: Option<&'static str>,
}

/// The split layout comes first, because 9.x keeps `libascendcl.so` only as a deprecated shim.
pub(super) const LAYOUTS: [Layout; 2] = [
    Layout {
        runtime_file: "libacl_rt.so",
        model_file: Some("libacl_mdl.so"),
    },
    Layout {
        runtime_file: "libascendcl.so",
        model_file: None,
    },
];

impl Layout {
    /// Loads every library now: one that arrives after `aclInit` has its errors discarded.
    pub fn load(&self, dir: &Path) -> Result<Loaded, Miss> {
        let runtime = open_real(&dir.join(self.runtime_file), Library::Runtime)?;
        check_essentials(&runtime)?;
        let model = self
            .model_file
            .map(|file| open_real(&dir.join(file), Library::Model));
        let profiler = open_real(&dir.join(PROFILER_FILE), Library::Profiler);

        let paths = [
            Some(&runtime),
            model.iter().flatten().next(),
            profiler.as_ref().ok(),
        ];
        let paths = paths.iter().flatten().map(|o| o.path.clone()).collect();
        Ok(Loaded::new(paths, |function| {
            let holder = match (function.library(), &model, &profiler) {
                (Library::Model, Some(model), _) => model.as_ref(),
                // The simulator's C library has everything in one file.
                (Library::Profiler, _, Err(Miss::Absent(_)))
                    if self.model_file.is_none() && runtime.symbol(function.name()).is_some() =>
                {
                    Ok(&runtime)
                }
                (Library::Profiler, _, profiler) => profiler.as_ref(),
                _ => Ok(&runtime),
            };
            let holder = holder.map_err(|miss| miss.text().to_owned())?;
            holder
                .symbol(function.name())
                .ok_or_else(|| not_exported(holder, function))
        }))
    }
}

/// Opens `path`, unless what it forwards to is a link stub.
fn open_real(path: &Path, library: Library) -> Result<Object, Miss> {
    let object = Object::open(path)?;
    let functions = Function::ALL.iter().filter(|f| f.library() == library);
    let names = functions.map(|f| f.name()).chain([DRIVER_SYMBOL]);
    let mut origins: Vec<_> = names.filter_map(|name| object.origin_of(name)).collect();
    origins.dedup();
    for origin in origins {
        refuse_stub(&origin).map_err(|stub| {
            Miss::Unusable(format!("{}: depends on {}", path.display(), stub.text()))
        })?;
    }
    Ok(object)
}

fn check_essentials(runtime: &Object) -> Result<(), Miss> {
    let mut missing = ESSENTIAL.map(Function::name).to_vec();
    missing.retain(|name| runtime.symbol(name).is_none());
    if missing.is_empty() {
        return Ok(());
    }
    let (path, missing) = (runtime.path.display(), missing.join(", "));
    Err(Miss::Unusable(format!("{path}: does not export {missing}")))
}

fn not_exported(holder: &Object, function: Function) -> String {
    let (path, name) = (holder.path.display(), function.name());
    let (major, minor) = (function.since() / 10, function.since() % 10);
    format!("{path} does not export {name}, which CANN {major}.{minor} and later have")
}
