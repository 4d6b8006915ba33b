// Random numbers, drawn as Rust's are.
using System;
using System.Collections.Generic;

namespace FDSync
{
    /// <summary>A frame's random numbers, which are the same for every player.</summary>
    public readonly unsafe struct FrameRng
    {
        readonly Frame frame;
        readonly bool isSteady;

        internal FrameRng(Frame frame, bool isSteady) => (this.frame, this.isSteady) = (frame, isSteady);

        uint Draw(uint limit) => isSteady ? Native.fdsync_frame_steady_random(frame.Raw, limit) : Native.fdsync_frame_random(frame.Raw, limit);

        /// <summary>32 random bits.</summary>
        public uint Next() => Draw(0);

        /// <summary>Each number below the limit is equally likely. A limit of zero gives zero.</summary>
        public uint Below(uint limit) => Draw(limit == 0 ? 1 : limit);

        /// <summary>From start up to but not including end. An empty range gives start.</summary>
        public int Range(int start, int end) => unchecked(start + (int)Below(end > start ? (uint)(end - start) : 0));

        /// <summary>As Range.</summary>
        public Fixed Between(Fixed start, Fixed end) => Fixed.FromBits(Range(start.Bits, end.Bits));

        /// <summary>True so many times in so many.</summary>
        public bool Chance(uint times, uint outOf) => Below(outOf) < Math.Min(times, outOf);

        public Angle NextAngle() => Angle.FromBits(Next());

        public void Shuffle<T>(IList<T> items)
        {
            for (int last = items.Count - 1; last > 0; last--)
            {
                int other = Range(0, last + 1);
                (items[last], items[other]) = (items[other], items[last]);
            }
        }
    }

    /// <summary>A seeded generator that can be part of a state. Drawing changes it, so keep it in a field that is not readonly.</summary>
    public unsafe struct Rng
    {
        FdsyncRng raw;

        public Rng(ulong seed) => raw = Native.fdsync_rng_new(seed);

        uint Draw(uint limit)
        {
            fixed (FdsyncRng* it = &raw) return Native.fdsync_rng_below(it, limit);
        }

        /// <summary>32 random bits.</summary>
        public uint Next() => Draw(0);

        /// <summary>Each number below the limit is equally likely. A limit of zero gives zero.</summary>
        public uint Below(uint limit) => Draw(limit == 0 ? 1 : limit);

        /// <summary>From start up to but not including end. An empty range gives start.</summary>
        public int Range(int start, int end) => unchecked(start + (int)Below(end > start ? (uint)(end - start) : 0));

        /// <summary>As Range.</summary>
        public Fixed Between(Fixed start, Fixed end) => Fixed.FromBits(Range(start.Bits, end.Bits));

        /// <summary>True so many times in so many.</summary>
        public bool Chance(uint times, uint outOf) => Below(outOf) < Math.Min(times, outOf);

        public Angle NextAngle() => Angle.FromBits(Next());

        public void Shuffle<T>(IList<T> items)
        {
            for (int last = items.Count - 1; last > 0; last--)
            {
                int other = Range(0, last + 1);
                (items[last], items[other]) = (items[other], items[last]);
            }
        }
    }
}
