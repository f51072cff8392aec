//! Launches an HSA kernel as a runtime does: between its module's constructors and destructors.

use anyhow::Result;
use wavesmith_emulator::{Argument, Device, Dispatch, Program, Statistics};

use super::{Arg, Args};
use crate::data::Results;
use crate::diagnostics::wrong_usage;

const INIT: &str = "amdgcn.device.init";
const FINI: &str = "amdgcn.device.fini";

pub fn launch<'a>(
    args: &'a Args,
    device: &mut Device,
    program: &Program,
    results: &mut Results<'a>,
) -> Result<Statistics> {
    if !args.bindings.is_empty() {
        return Err(wrong_usage("a kernel takes --arg; --bind and --push are for compute shaders"));
    }
    let find =
        |name| program.kernels().iter().map(|kernel| &kernel.metadata).find(|kernel| kernel.name == name);
    let names = program.kernels().iter().map(|kernel| kernel.metadata.name.as_str());
    let names: Vec<_> = names.filter(|name| ![INIT, FINI].contains(name)).collect();
    let name = match (args.entry(), &names[..]) {
        (Some(name), _) | (None, &[name]) => name,
        (None, []) => {
            return Err(wrong_usage("there are only constructors or destructors; name one with --kernel"));
        }
        (None, _) => return Err(wrong_usage(format!("choose a kernel with --kernel: {}", names.join(", ")))),
    };
    let group_size = match (args.group_size, find(name).map(|kernel| kernel.reqd_workgroup_size)) {
        (Some(extent), _) => extent,
        (None, Some(Some(sizes))) => sizes.into(),
        (None, Some(None)) => {
            return Err(wrong_usage(format!("`{name}` has no fixed size; give --group-size")));
        }
        // The launch reports the unknown name.
        (None, None) => [1; 3].into(),
    };

    let argument = |arg: &'a Arg| {
        anyhow::Ok(match arg {
            Arg::Value(data) => Argument::Value(data.load()?),
            Arg::Local(bytes) => Argument::Local(*bytes),
            Arg::Buffer(resource) => Argument::Buffer(results.buffer(device, resource)?.0),
        })
    };
    let arguments = args.args.iter().map(argument).collect::<Result<_>>()?;
    let dispatch = Dispatch {
        dimensions: args.groups.dimensions.max(group_size.dimensions),
        dynamic_lds_bytes: args.lds,
        ..Dispatch::new(name, args.grid_size(group_size.sizes)?, group_size.sizes, arguments)
    };
    let around = |device: &mut Device, special| match find(special).filter(|_| special != name) {
        Some(_) => device.dispatch(program, &Dispatch::new(special, [1; 3], [1; 3], Vec::new())).map(drop),
        None => Ok(()),
    };
    around(device, INIT)?;
    let statistics = device.dispatch(program, &dispatch)?;
    around(device, FINI)?;
    Ok(statistics)
}
