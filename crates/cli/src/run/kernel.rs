//! Launches an HSA kernel.

use anyhow::Result;
use wavesmith_emulator::{Argument, Console, Device, Dispatch, Program, Statistics};

use super::{Arg, Args};
use crate::data::Results;
use crate::diagnostics::{Format, Message, wrong_usage};
use crate::files;

pub fn launch<'a>(
    args: &'a Args,
    device: &mut Device,
    program: &Program,
    results: &mut Results<'a>,
) -> Result<Statistics> {
    if !args.bindings.is_empty() {
        return Err(wrong_usage("a kernel takes --arg; --bind and --push are for compute shaders"));
    }
    let names = program.kernel_names();
    let name = match (args.entry(), &names[..]) {
        (Some(name), _) | (None, &[name]) => name,
        (None, []) => {
            return Err(wrong_usage("there are only constructors or destructors; name one with --kernel"));
        }
        (None, _) => return Err(wrong_usage(format!("choose a kernel with --kernel: {}", names.join(", ")))),
    };
    let group_size = args.group_size.or(program.kernel(name)?.reqd_workgroup_size.map(Into::into));
    let group_size =
        group_size.ok_or_else(|| wrong_usage(format!("`{name}` has no fixed size; give --group-size")))?;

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
    Ok(device.run(program, &dispatch)?)
}

/// Passes on what the kernel has printed. In JSON its standard error is a message, so that each line still parses.
pub fn show_console(console: &Console, format: Format) -> Result<()> {
    files::print(&console.output)?;
    let errors = String::from_utf8_lossy(&console.errors);
    match format {
        _ if errors.is_empty() => {}
        Format::Human => files::print_message(&errors),
        Format::Json => Message::plain_warning(format!("the kernel printed: {errors}")).print(format),
    }
    console.losses().for_each(|loss| Message::plain_warning(loss).print(format));
    Ok(())
}
