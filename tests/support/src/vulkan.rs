//! Does a driver's work for a lone shader: fills the sets and the user data of the layout that the compiler chose.

use anyhow::{Context, Result, bail, ensure};
use wavesmith_emulator::{Device, Sgpr};
use wavesmith_stage::description::{Binding, Layout, Pipeline, Tessellation, UserSgpr};

/// Writes the sets into the device's memory, and gives the user data. `descriptor` is asked for the dwords of
/// each element of each binding, in the layout's order.
pub fn bind(
    device: &mut Device,
    layout: &Layout,
    push_constants: &[u8],
    mut descriptor: impl FnMut(&Binding, u32) -> Result<Vec<u32>>,
) -> Result<Vec<u32>> {
    let mut user_data = Vec::new();
    for set in &layout.sets {
        let mut table = Vec::new();
        for binding in &set.bindings {
            for element in 0..binding.count.context("an array of descriptors has no size")? {
                let offset = binding.offset + element * binding.element_bytes();
                place(&mut table, offset / 4, &descriptor(binding, element)?);
            }
        }
        let bytes: Vec<u8> = table.into_iter().flat_map(u32::to_le_bytes).collect();
        place(&mut user_data, set.entry, &[device.memory.allocate_table(&bytes) as u32]);
    }
    if let Some(push) = layout.push_constants {
        ensure!(
            push.bytes as usize <= push_constants.len(),
            "{} bytes of push constants are read",
            push.bytes
        );
        let dwords: Vec<u32> =
            push_constants.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
        place(&mut user_data, push.entry, &dwords);
    }
    Ok(user_data)
}

/// Tells a pipeline the control points of a patch, if it reads them when drawing.
pub fn set_patch_size(description: &Pipeline, user_data: &mut Vec<u32>, control_points: u32) {
    if let Some(entry) = description.tessellation.state_entry {
        let Tessellation { output_points, domain, .. } = description.tessellation;
        let bytes = [control_points, output_points.unwrap_or(0), domain.map_or(0, |it| it as u32)];
        place(user_data, entry, &[bytes.into_iter().rfold(0, |word, byte| word << 8 | byte)]);
    }
}

fn place(table: &mut Vec<u32>, start: u32, dwords: &[u32]) {
    let range = start as usize..start as usize + dwords.len();
    table.resize(table.len().max(range.end), 0);
    table[range].copy_from_slice(dwords);
}

/// The input SGPRs of a wave of a fragment shader.
pub fn fragment_sgprs(device: &mut Device, layout: &Layout, user_data: &[u32]) -> Result<Vec<Sgpr>> {
    let list = layout.user_sgprs.fragment.as_ref().context("the layout has no fragment shader")?;
    let bytes: Vec<u8> = user_data.iter().flat_map(|dword| dword.to_le_bytes()).collect();
    let sgprs = list.iter().map(|sgpr| match *sgpr {
        UserSgpr::GlobalTable => Ok(Sgpr::GlobalTable),
        UserSgpr::Entry(entry) => Ok(Sgpr::Value(user_data[entry as usize])),
        UserSgpr::SpillTable => Ok(Sgpr::Value(device.memory.allocate_table(&bytes) as u32)),
        UserSgpr::Unused => Ok(Sgpr::Value(0)),
        other => bail!("a lone wave has no {other:?}"),
    });
    sgprs.chain([Ok(Sgpr::PrimitiveMask)]).collect()
}
