#version 450
layout(constant_id = 0) const bool INDEXED = false;
layout(binding = 0) buffer Result { int result; };
layout(push_constant) uniform Push { int first; int second; int table[4]; int unread; };
void main() {
    if (INDEXED) result = table[first]; else result = second;
}
