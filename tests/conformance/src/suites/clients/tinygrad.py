"""Loads the object on standard input with tinygrad's ELF loader, and finds its kernel as tinygrad's AMD
runtime does. Prints the entry's offset, the descriptor's sizes and the whole image."""

import sys

from tinygrad.runtime.autogen.amdgpu_kd import llvm_amdhsa_kernel_descriptor_t as Descriptor
from tinygrad.runtime.support.elf import elf_loader

image, sections, relocations = elf_loader(sys.stdin.buffer.read())
assert not relocations, relocations
start = next(section.header.sh_addr for section in sections if section.name == ".rodata")
descriptor = Descriptor.from_buffer_copy(image[start : start + 64])
entry = start + descriptor.kernel_code_entry_byte_offset
print(entry, descriptor.group_segment_fixed_size, descriptor.private_segment_fixed_size, descriptor.kernarg_size)
print(image[start:].hex())
