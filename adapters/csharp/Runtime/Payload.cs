// Bytes that the library lends.
using System;
using System.Text;

namespace FDSync
{
    /// <summary>A command, an effect, an outcome or the like. It is valid only during the call that gives it.</summary>
    public readonly unsafe ref struct Payload
    {
        internal readonly byte* Data;

        internal Payload(void* data, int length)
        {
            Data = (byte*)data;
            Length = length;
        }

        internal Payload(FdsyncBytes bytes) : this(bytes.data, (int)bytes.len) { }

        /// <summary>It may be another player's, and so have any length.</summary>
        public int Length { get; }

        public byte this[int index] => (uint)index < (uint)Length ? Data[index] : throw new IndexOutOfRangeException();

        /// <summary>As a value, cut or padded with zeros.</summary>
        public T As<T>() where T : unmanaged
        {
            T value = default;
            Buffer.MemoryCopy(Data, &value, sizeof(T), Math.Min(Length, Plain<T>.Size));
            return value;
        }

        public byte[] ToArray()
        {
            var bytes = new byte[Length];
            fixed (byte* to = bytes) Buffer.MemoryCopy(Data, to, Length, Length);
            return bytes;
        }

        /// <summary>As UTF-8.</summary>
        public override string ToString() => Length == 0 ? "" : Encoding.UTF8.GetString(Data, Length);
    }
}
