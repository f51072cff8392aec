//! For a Debug build, with its safety checks, error traces and panic handler. The native run calls `print`.

const std = @import("std");

const items = 70;
const words = 8;

const Token = union(enum) { number: i32, negate, add, multiply };

fn evaluate(tokens: []const Token, next: *usize) error{ Truncated, Overflow }!i32 {
    if (next.* == tokens.len) return error.Truncated;
    const token = tokens[next.*];
    next.* += 1;
    return switch (token) {
        .number => |number| number,
        .negate => -try evaluate(tokens, next),
        .add => try std.math.add(i32, try evaluate(tokens, next), try evaluate(tokens, next)),
        .multiply => try std.math.mul(i32, try evaluate(tokens, next), try evaluate(tokens, next)),
    };
}

fn fibonacci(n: u32) u32 {
    return if (n < 2) n else fibonacci(n - 1) + fibonacci(n - 2);
}

fn square(x: u32) u32 {
    return x * x;
}

const functions = [_]*const fn (u32) u32{ fibonacci, square };

/// The allocator is called through its table of functions.
fn sumOfList(id: u32) !u32 {
    var buffer: [24]u8 align(4) = undefined;
    var fixed = std.heap.FixedBufferAllocator.init(&buffer);
    const list = try fixed.allocator().alloc(u32, 1 + id % 8);
    defer fixed.allocator().free(list);
    for (list, 0..) |*entry, index| entry.* = id * @as(u32, @intCast(index));
    var sum: u32 = 0;
    for (list) |entry| sum += entry;
    return sum;
}

fn work(id: u32) [words]u32 {
    const tokens = [_]Token{ .multiply, .{ .number = @intCast(id << 20) }, .add, .negate, .{ .number = 3 }, .{ .number = 50 } };
    var next: usize = 0;
    const value = evaluate(tokens[0 .. tokens.len - @intFromBool(id % 5 == 0)], &next) catch |problem| switch (problem) {
        error.Truncated => @as(i32, -1),
        error.Overflow => -2,
    };
    var numbers = [_]u32{ id % 7, 4, id % 3, 1 };
    std.sort.insertion(u32, &numbers, {}, std.sort.asc(u32));
    const wide = @as(u128, id) * 0x1_0000_0001_0000_0003;
    return .{
        fibonacci(id % 6),
        functions[id % 2](id % 5),
        @bitCast(value),
        @intCast(next),
        sumOfList(id) catch 0xdead,
        numbers[id % 4],
        @truncate(wide >> 60),
        @intCast(std.mem.indexOfScalar(u32, &numbers, 2) orelse 9),
    };
}

fn kernel(out: [*]addrspace(.global) u32) callconv(.kernel) void {
    const id = @workItemId(0);
    for (work(id), id * words..) |word, index| out[index] = word;
}

fn print() void {
    for (0..items) |id| {
        const results = work(@intCast(id));
        _ = std.os.linux.write(1, std.mem.asBytes(&results), @sizeOf(@TypeOf(results)));
    }
}

comptime {
    if (@import("builtin").cpu.arch == .amdgcn) @export(&kernel, .{ .name = "k" });
}
