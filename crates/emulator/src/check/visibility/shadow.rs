//! A value for each byte of an address space that has been given one.

use std::ops::Range;

use rustc_hash::FxHashMap;

const PAGE_BYTES: u64 = 512;

#[derive(Debug)]
struct Page<T> {
    /// One for each dword, until an access covers only a part of one. Then one for each byte.
    cells: Vec<Option<T>>,
    /// The latest workgroup that changed it.
    group: u32,
}

impl<T> Page<T> {
    fn has_bytes(&self) -> bool {
        self.cells.len() == PAGE_BYTES as usize
    }

    fn indices(&self, bytes: Range<usize>) -> Range<usize> {
        if self.has_bytes() { bytes } else { bytes.start / 4..bytes.end.div_ceil(4) }
    }
}

#[derive(Debug)]
pub(super) struct Shadow<T> {
    pages: FxHashMap<u64, Page<T>>,
}

impl<T> Default for Shadow<T> {
    fn default() -> Self {
        Shadow { pages: FxHashMap::default() }
    }
}

/// The page and the bytes in it, for each page that an access touches.
#[inline]
pub(super) fn pieces(address: u64, size: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let (page, start) = (address / PAGE_BYTES, (address % PAGE_BYTES) as usize);
    let spill = (start + size).saturating_sub(PAGE_BYTES as usize);
    std::iter::once((page, start..start + size - spill)).chain((spill > 0).then_some((page + 1, 0..spill)))
}

impl<T: Clone> Shadow<T> {
    #[inline]
    pub fn get(&self, page: u64, bytes: Range<usize>) -> &[Option<T>] {
        self.pages.get(&page).map_or(&[], |page| &page.cells[page.indices(bytes)])
    }

    #[inline]
    pub fn get_mut(&mut self, page: u64, bytes: Range<usize>, group: u32) -> &mut [Option<T>] {
        let empty = || Page { cells: vec![None; PAGE_BYTES as usize / 4], group };
        let page = self.pages.entry(page).or_insert_with(empty);
        page.group = page.group.max(group);
        if !(bytes.start | bytes.end).is_multiple_of(4) && !page.has_bytes() {
            page.cells = page.cells.iter().flat_map(|cell| std::iter::repeat_n(cell.clone(), 4)).collect();
        }
        let indices = page.indices(bytes);
        &mut page.cells[indices]
    }

    pub fn clear(&mut self) {
        self.pages.clear();
    }

    /// Drops the pages that only workgroups before `group` have changed.
    pub fn forget_before(&mut self, group: u32) {
        self.pages.retain(|_, page| page.group >= group);
    }
}
