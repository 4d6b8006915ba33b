// The 16.16 number. Its arithmetic is here and not in the library, since a call costs more than a sum.
using System;
using System.Globalization;

namespace FDSync
{
    /// <summary>
    /// A number within 32,768 of zero, with the same bits on every machine and as in Rust. It saturates where it would
    /// overflow, and products and quotients round toward zero. An int converts to it, and a float does not.
    /// </summary>
    public readonly struct Fixed : IEquatable<Fixed>, IComparable<Fixed>
    {
        const int Unit = (int)Native.FIXED_ONE;

        Fixed(int bits) => Bits = bits;

        static Fixed Saturated(long bits) => new Fixed((int)Math.Max(int.MinValue, Math.Min(bits, int.MaxValue)));

        public static implicit operator Fixed(int whole) => Saturated((long)whole * Unit);
        public static Fixed operator +(Fixed a, Fixed b) => Saturated((long)a.Bits + b.Bits);
        public static Fixed operator -(Fixed a, Fixed b) => Saturated((long)a.Bits - b.Bits);
        public static Fixed operator *(Fixed a, Fixed b) => Saturated((long)a.Bits * b.Bits / Unit);
        public static Fixed operator *(Fixed a, int b) => Saturated((long)a.Bits * b);

        /// <summary>Dividing by zero saturates, and 0 / 0 is 0.</summary>
        public static Fixed operator /(Fixed a, Fixed b) => Saturated(b.Bits == 0 ? Math.Sign(a.Bits) * long.MaxValue : (long)a.Bits * Unit / b.Bits);

        public static Fixed operator /(Fixed a, int b) => b == 0 ? a / Zero : Saturated((long)a.Bits / b);

        public static Fixed Lerp(Fixed a, Fixed b, Fixed t) => Saturated(a.Bits + ((long)b.Bits - a.Bits) * t.Bits / Unit);

        public static Fixed Zero => default;
        public static Fixed One => new Fixed(Unit);
        public static Fixed Half => new Fixed(Unit / 2);
        public static Fixed MinValue => new Fixed(int.MinValue);
        public static Fixed MaxValue => new Fixed(int.MaxValue);

        /// <summary>How many steps of 2^-16 it is.</summary>
        public int Bits { get; }

        public static Fixed FromBits(int bits) => new Fixed(bits);

        public static Fixed FromRatio(int numerator, int denominator) => new Fixed(numerator) / new Fixed(denominator);

        public int FloorToInt() => (int)(Bits >> 16);

        /// <summary>Halves go away from zero.</summary>
        public int RoundToInt() => Native.fdsync_fixed_round(Bits);

        public Fixed Abs() => Bits < 0 ? -this : this;

        /// <summary>Rounded down. A negative number gives zero.</summary>
        public Fixed Sqrt() => new Fixed(Native.fdsync_fixed_sqrt(Bits));

        public Fixed Exp() => new Fixed(Native.fdsync_fixed_exp(Bits));

        public Fixed Clamp(Fixed min, Fixed max) => Min(Max(this, min), max);

        public static Fixed Min(Fixed a, Fixed b) => b < a ? b : a;
        public static Fixed Max(Fixed a, Fixed b) => b > a ? b : a;
        public static Fixed operator -(Fixed a) => Zero - a;

        /// <summary>For drawing only.</summary>
        public float ToFloat() => (float)ToDouble();

        /// <summary>For drawing only.</summary>
        public double ToDouble() => (double)Bits / Unit;

        public override string ToString() => ToDouble().ToString(CultureInfo.InvariantCulture);

        public static bool operator ==(Fixed a, Fixed b) => a.Bits == b.Bits;
        public static bool operator !=(Fixed a, Fixed b) => a.Bits != b.Bits;
        public static bool operator <(Fixed a, Fixed b) => a.Bits < b.Bits;
        public static bool operator >(Fixed a, Fixed b) => a.Bits > b.Bits;
        public static bool operator <=(Fixed a, Fixed b) => a.Bits <= b.Bits;
        public static bool operator >=(Fixed a, Fixed b) => a.Bits >= b.Bits;
        public int CompareTo(Fixed other) => Bits.CompareTo(other.Bits);
        public bool Equals(Fixed other) => this == other;
        public override bool Equals(object other) => other is Fixed it && this == it;
        public override int GetHashCode() => Bits.GetHashCode();
    }
}
