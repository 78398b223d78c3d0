// Any width, bit order and strides. An item is one element.

template <class Operation> struct General {
    i64 shares_bytes; // whether an element of `dst` can start or end within a byte
    Operation operation;

    INLINE void operator()(const Job &job, u64 item) const
    {
        Format dst = job.dst.format(), src = job.src.format();
        Place at = job.locate(item);
        u64 code = operation(dst, src, read_bits(job.src.base, at.src, src));
        if (shares_bytes)
            write_bits(job.dst.base, at.dst, dst, code);
        else
            write_bytes(job.dst.base, at.dst, dst, code);
    }
};
