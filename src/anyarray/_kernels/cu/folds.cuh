// The operators of a scan.

template <class T> struct Complex {
    T re, im;
    Complex() = default;
    INLINE Complex(T re, T im) : re(re), im(im) {}
    template <class U> INLINE explicit Complex(Complex<U> z) : re((T)z.re), im((T)z.im) {}
    INLINE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
    INLINE Complex operator*(Complex z) const
    {
        return {re * z.re - im * z.im, re * z.im + im * z.re};
    }
};

#define FOLD(name, result)                                                  \
    struct name {                                                           \
        template <class T> static INLINE T fold(T a, T b) { return result; } \
    };

FOLD(Add, a + b)
FOLD(Multiply, a * b)
FOLD(And, a & b)
FOLD(Or, a | b)
FOLD(Xor, a ^ b)
FOLD(Min, b < a || b != b ? b : a) // A NaN wins.
FOLD(Max, b > a || b != b ? b : a)
