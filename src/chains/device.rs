//! Where chains run, and how a device that fails ends its job.

use super::{Chains, Setup};
use crate::{Error, Machine, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Where chains run. Exact sums are always made on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
    /// Says whether the device can be used, and if not, why.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Gpu => Err(no_gpu()),
        }
    }

    /// The chains in one task, where a thread would take `usual`.
    pub(crate) fn chains_per_task(self, usual: usize) -> usize {
        if self == Self::Cpu { usual } else { usual.max(16_384) }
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

pub(super) fn start_on_gpu(_: &Machine, _: usize, _: &Setup) -> Box<dyn Chains> {
    fail(no_gpu())
}

fn no_gpu() -> Error {
    Error::invalid(
        "this build has no GPU support; build it with `cargo install --path . --features gpu`",
    )
}
