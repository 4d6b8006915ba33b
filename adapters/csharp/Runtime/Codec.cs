// How the values of fields become bytes.
using System;
using System.Text;

namespace FDSync
{
    internal abstract unsafe class Codec<T>
    {
        // The longest value that any room takes.
        public const int MaxBytes = 16 << 10;

        // Returns its length. There is room for MaxBytes.
        public abstract int Write(T value, byte* to);

        // The bytes may be any player's.
        public abstract bool TryRead(Payload from, out T value);

        protected static int Fit(long length) => length <= MaxBytes ? (int)length
            : throw new FdsyncException(ErrorCode.TooLarge, $"the value has {length} bytes, and a field holds at most {MaxBytes}");

        protected static int WriteVarint(ulong number, byte* to)
        {
            int length = 0;
            for (; number >= 0x80; number >>= 7) to[length++] = (byte)(number | 0x80);
            to[length] = (byte)number;
            return length + 1;
        }

        // Returns its length, or 0 if there is none.
        protected static int ReadVarint(Payload from, out ulong number)
        {
            number = 0;
            for (int i = 0; i < Math.Min(from.Length, 10); i++)
            {
                number |= (ulong)(from[i] & 0x7f) << 7 * i;
                if (from[i] < 0x80) return i + 1;
            }
            return 0;
        }
    }

    internal sealed unsafe class TextCodec : Codec<string>
    {
        public override int Write(string value, byte* to)
        {
            int length = Encoding.UTF8.GetByteCount(value), head = WriteVarint((ulong)length, to);
            Fit((long)head + length);
            fixed (char* from = value) return head + Encoding.UTF8.GetBytes(from, value.Length, to + head, length);
        }

        public override bool TryRead(Payload from, out string value)
        {
            int head = ReadVarint(from, out ulong length);
            bool isText = head > 0 && length == (ulong)(from.Length - head);
            value = isText ? new Payload(from.Data + head, (int)length).ToString() : null;
            return isText;
        }
    }

    internal sealed unsafe class IntegerCodec : Codec<long>
    {
        public override int Write(long value, byte* to) => WriteVarint((ulong)(value << 1 ^ value >> 63), to);

        public override bool TryRead(Payload from, out long value)
        {
            bool isNumber = ReadVarint(from, out ulong zigzag) == from.Length && from.Length > 0;
            value = isNumber ? (long)(zigzag >> 1) ^ -(long)(zigzag & 1) : 0;
            return isNumber;
        }
    }

    internal sealed unsafe class ValueCodec<T> : Codec<T> where T : unmanaged
    {
        readonly int size = Fit(Plain<T>.Size);

        public override int Write(T value, byte* to)
        {
            Buffer.MemoryCopy(&value, to, size, size);
            return size;
        }

        public override bool TryRead(Payload from, out T value)
        {
            value = from.Length == size ? from.As<T>() : default;
            return from.Length == size;
        }
    }

    internal sealed unsafe class BytesCodec : Codec<byte[]>
    {
        public override int Write(byte[] value, byte* to)
        {
            fixed (byte* from = value) Buffer.MemoryCopy(from, to, MaxBytes, Fit(value.Length));
            return value.Length;
        }

        public override bool TryRead(Payload from, out byte[] value)
        {
            value = from.ToArray();
            return true;
        }
    }
}
