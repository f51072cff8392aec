#version 450
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(binding = 1) uniform isampler2DMS samples;
void main() {
    for (int row = 0; row < 4; row++)
        for (int column = 0; column < 4; column++)
            result[row][column] = texelFetch(samples, ivec2(row / 3 * 2, 0), row % 3 * 4 + column).x;
}
