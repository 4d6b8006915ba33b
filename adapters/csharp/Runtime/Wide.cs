// The 32.32 number.
using System;
using System.Globalization;

namespace FDSync
{
    /// <summary>As Fixed, within 2^31 of zero and in finer steps. Dot products are of this type.</summary>
    public readonly struct Wide : IEquatable<Wide>, IComparable<Wide>
    {
        const long Unit = Native.WIDE_ONE;

        Wide(long bits) => Bits = bits;

        public static implicit operator Wide(int whole) => new Wide(whole * Unit);
        public static implicit operator Wide(Fixed number) => new Wide((long)number.Bits << 16);
        public static Wide operator +(Wide a, Wide b) => new Wide(Native.fdsync_wide_add(a.Bits, b.Bits));
        public static Wide operator -(Wide a, Wide b) => new Wide(Native.fdsync_wide_sub(a.Bits, b.Bits));
        public static Wide operator *(Wide a, Wide b) => new Wide(Native.fdsync_wide_mul(a.Bits, b.Bits));
        public static Wide operator /(Wide a, Wide b) => new Wide(Native.fdsync_wide_div(a.Bits, b.Bits));
        public static Wide Lerp(Wide a, Wide b, Wide t) => new Wide(Native.fdsync_wide_lerp(a.Bits, b.Bits, t.Bits));

        /// <summary>The nearest, or saturated.</summary>
        public Fixed ToFixed() => Fixed.FromBits(Native.fdsync_wide_to_fixed(Bits));

        /// <summary>Of radians.</summary>
        public Wide Sin() => new Wide(Native.fdsync_wide_sin(Bits));

        /// <summary>Of radians.</summary>
        public Wide Cos() => new Wide(Native.fdsync_wide_cos(Bits));

        /// <summary>In radians.</summary>
        public static Wide Atan2(Wide y, Wide x) => new Wide(Native.fdsync_wide_atan2(y.Bits, x.Bits));

        public static Wide Zero => default;
        public static Wide One => new Wide(Unit);
        public static Wide Half => new Wide(Unit / 2);
        public static Wide MinValue => new Wide(long.MinValue);
        public static Wide MaxValue => new Wide(long.MaxValue);

        /// <summary>How many steps of 2^-32 it is.</summary>
        public long Bits { get; }

        public static Wide FromBits(long bits) => new Wide(bits);

        public static Wide FromRatio(int numerator, int denominator) => new Wide(numerator) / new Wide(denominator);

        public int FloorToInt() => (int)(Bits >> 32);

        /// <summary>Halves go away from zero.</summary>
        public int RoundToInt() => Native.fdsync_wide_round(Bits);

        public Wide Abs() => Bits < 0 ? -this : this;

        /// <summary>Rounded down. A negative number gives zero.</summary>
        public Wide Sqrt() => new Wide(Native.fdsync_wide_sqrt(Bits));

        public Wide Exp() => new Wide(Native.fdsync_wide_exp(Bits));

        public Wide Clamp(Wide min, Wide max) => Min(Max(this, min), max);

        public static Wide Min(Wide a, Wide b) => b < a ? b : a;
        public static Wide Max(Wide a, Wide b) => b > a ? b : a;
        public static Wide operator -(Wide a) => Zero - a;

        /// <summary>For drawing only.</summary>
        public float ToFloat() => (float)ToDouble();

        /// <summary>For drawing only.</summary>
        public double ToDouble() => (double)Bits / Unit;

        public override string ToString() => ToDouble().ToString(CultureInfo.InvariantCulture);

        public static bool operator ==(Wide a, Wide b) => a.Bits == b.Bits;
        public static bool operator !=(Wide a, Wide b) => a.Bits != b.Bits;
        public static bool operator <(Wide a, Wide b) => a.Bits < b.Bits;
        public static bool operator >(Wide a, Wide b) => a.Bits > b.Bits;
        public static bool operator <=(Wide a, Wide b) => a.Bits <= b.Bits;
        public static bool operator >=(Wide a, Wide b) => a.Bits >= b.Bits;
        public int CompareTo(Wide other) => Bits.CompareTo(other.Bits);
        public bool Equals(Wide other) => this == other;
        public override bool Equals(object other) => other is Wide it && this == it;
        public override int GetHashCode() => Bits.GetHashCode();
    }
}
