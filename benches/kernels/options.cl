// Prices European options by the Black-Scholes formula: the device library's exp, log, sqrt and erfc, and divisions.
// run: price grid=1024 group=256
// arg: in f32[1000] random 5 30
// arg: in f32[1000] random 1 100
// arg: in f32[1000] random 0.25 10
// arg: out f32[2000] any within 1e-4 relative
// arg: f32 0.02
// arg: f32 0.3
// arg: u32 1000

static float normal(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

kernel void price(global const float *restrict spots, global const float *restrict strikes,
                  global const float *restrict terms, global float2 *restrict prices, float rate, float volatility,
                  uint count) {
    uint id = get_global_id(0);
    if (id >= count)
        return;
    float spot = spots[id], strike = strikes[id], term = terms[id];
    float spread = volatility * sqrt(term);
    float upper = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * term) / spread;
    float discounted = strike * exp(-rate * term);
    float call = spot * normal(upper) - discounted * normal(upper - spread);
    prices[id] = (float2)(call, call - spot + discounted);
}
