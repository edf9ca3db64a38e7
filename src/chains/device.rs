//! Where chains run, and how a device that fails ends its job.

use super::{Chains, Setup};
use crate::{Error, Machine, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Where chains run. Exact sums are always made on the CPU.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::VariantArray,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The threads of this computer
    #[default]
    Cpu,
    /// A graphics card, through Vulkan, Metal or Direct3D 12
    Gpu,
}

/// What unwinds from a failed device to [`Device::run`].
struct Failure(Error);

impl Device {
    /// The name of the hardware, or why there is none to use.
    ///
    /// The GPU is the best card that there is, or the first whose name holds the environment
    /// variable `WGPU_ADAPTER_NAME`. A software adapter is taken only by that name.
    pub fn name(self) -> Result<String> {
        match self {
            Self::Cpu => Ok("CPU".into()),
            #[cfg(feature = "gpu")]
            Self::Gpu => Ok(super::gpu::Context::shared()?.describe()),
            #[cfg(not(feature = "gpu"))]
            Self::Gpu => Err(not_built()),
        }
    }

    /// The chains in one task, where a thread would take `usual`.
    pub(crate) fn chains_per_task(self, usual: usize) -> usize {
        if self == Self::Cpu { usual } else { usual.max(16_384) }
    }

    /// Refuses a device that cannot be used.
    pub fn check(self) -> Result<()> {
        self.name().map(drop)
    }

    /// Checks the device, and does a job that starts chains on it. If the device is lost or runs
    /// out of memory, the job ends there with that error. Every job of this crate does this itself.
    ///
    /// No method of [`Chains`] returns from a failure, so no algorithm ever sees a wrong number:
    /// the stack unwinds to here, silently, which needs the default `panic = "unwind"`.
    pub fn run<T>(self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|cause| {
            match cause.downcast::<Failure>() {
                Ok(failure) => Err(failure.0),
                Err(panic) => resume_unwind(panic),
            }
        })
    }
}

/// Ends the job that [`Device::run`] began.
pub(super) fn fail(error: Error) -> ! {
    resume_unwind(Box::new(Failure(error)))
}

#[cfg(feature = "gpu")]
pub(super) fn start_on_gpu(machine: &Machine, count: usize, setup: &Setup) -> Box<dyn Chains> {
    let context = super::gpu::Context::shared().unwrap_or_else(|error| fail(error));
    super::gpu::start(context, machine, count, setup)
}

#[cfg(not(feature = "gpu"))]
pub(super) fn start_on_gpu(_: &Machine, _: usize, _: &Setup) -> Box<dyn Chains> {
    fail(not_built())
}

#[cfg(not(feature = "gpu"))]
fn not_built() -> Error {
    Error::invalid(
        "this build has no GPU support; get it with `cargo install --path . --features gpu`",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_ends_its_job_with_an_error_and_a_bug_still_panics() {
        let failed = Device::Cpu.run::<()>(|| rayon::join(|| fail(Error::Interrupted), || ()).0);
        assert!(matches!(failed, Err(Error::Interrupted)));
        assert!(catch_unwind(|| Device::Cpu.run::<()>(|| panic!("a bug"))).is_err());
    }

    #[cfg(not(feature = "gpu"))]
    #[test]
    fn a_build_without_the_gpu_says_how_to_get_it() {
        use std::io::Write;
        let error = Device::Gpu.run(|| Ok(())).unwrap_err().to_string();
        assert!(error.contains("--features gpu"), "{error}");
        // Unlike eprintln, this passes the test runner's capture.
        writeln!(std::io::stderr(), "The GPU tests were not run: {error}").unwrap();
    }
}
