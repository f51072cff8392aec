//! The binding table and the size of a ray-tracing launch.

/// A record's handle and data start at a multiple of this.
const RECORD_ALIGNMENT: usize = 32;

/// Each record is a group's handle, and then the shader's data.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub generation: Vec<u8>,
    pub miss: Vec<Vec<u8>>,
    pub hit: Vec<Vec<u8>>,
    pub callable: Vec<Vec<u8>>,
    pub size: [u32; 3],
}

impl Launch {
    /// Gives the address of its `VkTraceRaysIndirectCommand2KHR`. `allocate` copies bytes to the device.
    pub fn write(&self, mut allocate: impl FnMut(&[u8]) -> u64) -> u64 {
        let mut fields = vec![allocate(&self.generation), self.generation.len() as u64];
        for records in [&self.miss, &self.hit, &self.callable] {
            let stride = records.iter().map(Vec::len).max().unwrap_or(0).next_multiple_of(RECORD_ALIGNMENT);
            let mut table = Vec::new();
            for (record, count) in records.iter().zip(1..) {
                table.extend(record);
                table.resize(count * stride, 0);
            }
            let address = if table.is_empty() { 0 } else { allocate(&table) };
            fields.extend([address, table.len() as u64, stride as u64]);
        }
        let size = self.size.into_iter().chain([0]).flat_map(u32::to_le_bytes);
        allocate(&Vec::from_iter(fields.into_iter().flat_map(u64::to_le_bytes).chain(size)))
    }
}
