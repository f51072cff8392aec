//! Launches an HSA kernel as a runtime does: between its module's constructors and destructors.

use wavesmith_elf::hsa::KernelMetadata;

use super::kernel::Dispatch;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::options::Statistics;

const INIT: &str = "amdgcn.device.init";
const FINI: &str = "amdgcn.device.fini";

impl Program {
    /// The metadata of the kernel with this name.
    pub fn kernel(&self, name: &str) -> Result<&KernelMetadata, Error> {
        let all = || self.kernels.iter().map(|kernel| &kernel.metadata);
        all().find(|kernel| kernel.name == name).ok_or_else(|| Error::NoSuchEntry {
            name: name.to_owned(),
            available: all().map(|kernel| kernel.name.clone()).collect(),
        })
    }

    /// The names of the kernels, without those that run constructors and destructors.
    pub fn kernel_names(&self) -> Vec<&str> {
        let names = self.kernels.iter().map(|kernel| kernel.metadata.name.as_str());
        names.filter(|name| ![INIT, FINI].contains(name)).collect()
    }
}

impl Device {
    /// Runs the constructors of `program`, then a kernel, then the destructors. The statistics are the kernel's.
    pub fn run(&mut self, program: &Program, dispatch: &Dispatch) -> Result<Statistics, Error> {
        let around = |device: &mut Device, special| {
            if special != dispatch.kernel && program.kernel(special).is_ok() {
                device.dispatch(program, &Dispatch::new(special, [1; 3], [1; 3], Vec::new()))?;
            }
            Ok(())
        };
        around(self, INIT)?;
        let statistics = self.dispatch(program, dispatch)?;
        around(self, FINI)?;
        Ok(statistics)
    }
}
