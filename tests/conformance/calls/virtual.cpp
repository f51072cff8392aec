// Virtual calls whose targets differ by lane, with thunks, virtual bases, destructors and pointers to members.

struct Shape {
    DEVICE virtual ~Shape() {}
    DEVICE virtual u32 area() const = 0;
    DEVICE virtual float scaled(float factor) const { return area() * factor; }
    DEVICE virtual Shape *self() { return this; }
    DEVICE u32 twice() const { return 2 * area(); }
    DEVICE static void operator delete(void *) {}
};

struct Named {
    u64 name = 0x1234567800000021;
    DEVICE virtual u64 label(u32 salt) const { return name + salt; }
};

struct Counted {
    u32 count = 3;
    DEVICE virtual u32 bump() { return ++count; }
};

struct Left : virtual Counted {
    DEVICE u32 bump() override;
};

struct Right : virtual Counted {
    u32 step = 5;
};

struct Expression {
    DEVICE virtual int value(int x) const = 0;
};

APART Shape *make_shape(u32 id, char *place, u32 *log);
APART const Named *name_of(Shape *shape, u32 id);
APART u32 bump_twice(Counted &counted);
APART int evaluate(const Expression &expression, int x);

#if FIRST
struct Diamond : Left, Right {
    DEVICE u32 bump() override { return Left::bump() * step; }
};

struct Variable : Expression {
    DEVICE int value(int x) const override { return x; }
};

template <char Operator> struct Binary : Expression {
    const Expression &left, &right;
    DEVICE Binary(const Expression &left, const Expression &right) : left(left), right(right) {}
    DEVICE int value(int x) const override {
        return Operator == '*' ? left.value(x) * evaluate(right, x + 1) : evaluate(left, x) - right.value(x / 2);
    }
};

DEVICE void work(u32 id, u32 *out) {
    alignas(8) char place[64];
    u32 log = 0;
    Shape *shape = make_shape(id, place, &log);
    u32 (Shape::*member)() const = id & 4 ? &Shape::area : &Shape::twice;
    out[0] = shape->self()->area();
    out[1] = shape->scaled(1.5f);
    out[2] = (shape->*member)();
    const Named *named = name_of(shape, id);
    u64 label = named ? named->label(id) : 0;
    out[3] = label ^ label >> 32;
    shape->~Shape();
    out[4] = log;

    Counted plain;
    Left left;
    Diamond diamond;
    Counted *counters[] = {&plain, &left, static_cast<Right *>(&diamond)};
    out[5] = bump_twice(*counters[id % 3]);
    out[6] = plain.count + 16 * left.count + 256 * diamond.count;

    Variable x;
    Binary<'*'> square(x, x);
    Binary<'-'> difference(square, id & 1 ? static_cast<Expression &>(x) : square);
    Binary<'*'> product(difference, id & 2 ? static_cast<Expression &>(square) : difference);
    out[7] = evaluate(product, id);
}
#endif

#if SECOND
struct Square : Shape {
    u32 side, *log;
    DEVICE Square(u32 side, u32 *log) : side(side), log(log) {}
    DEVICE ~Square() override { *log = *log * 10 + 1; }
    DEVICE u32 area() const override { return side * side; }
};

struct Frame : Square {
    DEVICE Frame(u32 side, u32 *log) : Square(side, log) {}
    DEVICE ~Frame() override { *log = *log * 10 + 2; }
    DEVICE u32 area() const override { return Square::area() - side; }
    DEVICE float scaled(float factor) const override { return side + factor; }
};

struct Sign : Named, Square {
    DEVICE Sign(u32 side, u32 *log) : Square(side, log) {}
    DEVICE u32 area() const override { return side + name; }
    DEVICE u64 label(u32 salt) const override { return name * area() + salt; }
    DEVICE Sign *self() override { return this; }
};

DEVICE u32 Left::bump() { return count += 2; }

APART Shape *make_shape(u32 id, char *place, u32 *log) {
    switch (id % 3) {
    case 0: return new (place) Square(id, log);
    case 1: return new (place) Frame(id, log);
    default: return new (place) Sign(id, log);
    }
}

APART const Named *name_of(Shape *shape, u32 id) { return id % 3 == 2 ? static_cast<Sign *>(shape) : nullptr; }

APART u32 bump_twice(Counted &counted) {
    u32 first = counted.bump();
    return first + 100 * counted.bump();
}

APART int evaluate(const Expression &expression, int x) { return expression.value(x); }
#endif
