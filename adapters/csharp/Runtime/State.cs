// How a game writes its state, and reads it back.
using System;
using System.IO;

namespace FDSync
{
    /// <summary>Takes a state. Write the same values in the same order on every machine.</summary>
    public sealed unsafe class StateWriter
    {
        byte* buffer;
        long size, length;

        internal StateWriter() { }

        internal void Begin(void* to, nuint room)
        {
            buffer = (byte*)to;
            (size, length) = ((long)room, 0);
        }

        // How many bytes it wanted. The library asks again if that was more than it had.
        internal nuint End()
        {
            size = 0;
            return (nuint)length;
        }

        public void Write<T>(in T value) where T : unmanaged
        {
            fixed (T* from = &value) Append(from, Plain<T>.Size);
        }

        /// <summary>Writes the first items of an array, without their count.</summary>
        public void Write<T>(T[] items, int count) where T : unmanaged
        {
            if ((uint)count > (uint)items.Length) throw new ArgumentOutOfRangeException(nameof(count));
            fixed (T* from = items) Append(from, (long)count * Plain<T>.Size);
        }

        void Append(void* from, long bytes)
        {
            if (length + bytes <= size) Buffer.MemoryCopy(from, buffer + length, bytes, bytes);
            length += bytes;
        }
    }

    /// <summary>Gives back what was written. It may be another player's, so check counts and indices.</summary>
    public sealed unsafe class StateReader
    {
        byte* at;

        internal StateReader() { }

        /// <summary>How many bytes are left.</summary>
        public int Remaining { get; private set; }

        internal StateReader Begin(void* from, nuint length)
        {
            at = (byte*)from;
            Remaining = (int)length;
            return this;
        }

        public T Read<T>() where T : unmanaged
        {
            T value;
            Take(&value, Plain<T>.Size);
            return value;
        }

        /// <summary>Fills the first items of an array.</summary>
        public void Read<T>(T[] items, int count) where T : unmanaged
        {
            if ((uint)count > (uint)items.Length) throw new ArgumentOutOfRangeException(nameof(count));
            fixed (T* to = items) Take(to, (long)count * Plain<T>.Size);
        }

        void Take(void* to, long bytes)
        {
            if (bytes > Remaining) throw new EndOfStreamException("The state is shorter than Load expects.");
            Buffer.MemoryCopy(at, to, bytes, bytes);
            at += bytes;
            Remaining -= (int)bytes;
        }
    }
}
