// A direction or a rotation.
using System;

namespace FDSync
{
    /// <summary>From the x axis toward the y axis. It wraps at a full turn, so it never needs normalizing.</summary>
    public readonly struct Angle : IEquatable<Angle>
    {
        Angle(uint bits) => Bits = bits;

        public static Angle QuarterTurn => new Angle(1u << 30);

        /// <summary>How many steps of 2^-32 turn it is.</summary>
        public uint Bits { get; }

        public static Angle FromBits(uint bits) => new Angle(bits);
        public static Angle FromDegrees(Fixed degrees) => new Angle(Native.fdsync_angle_from_degrees(degrees.Bits));
        public static Angle FromRadians(Fixed radians) => new Angle(Native.fdsync_angle_from_radians(radians.Bits));
        public static Angle Atan2(Fixed y, Fixed x) => new Angle(Native.fdsync_angle_atan2(y.Bits, x.Bits));

        /// <summary>The short way.</summary>
        public static Angle Lerp(Angle a, Angle b, Fixed t) => new Angle(Native.fdsync_angle_lerp(a.Bits, b.Bits, t.Bits));

        /// <summary>From -180 to 180.</summary>
        public Fixed ToDegrees() => Fixed.FromBits(Native.fdsync_angle_to_degrees(Bits));

        public Fixed ToRadians() => Fixed.FromBits(Native.fdsync_angle_to_radians(Bits));
        public Fixed Sin() => Fixed.FromBits(Native.fdsync_angle_sin(Bits));
        public Fixed Cos() => Fixed.FromBits(Native.fdsync_angle_cos(Bits));
        public override string ToString() => ToDegrees() + " degrees";

        public static Angle operator +(Angle a, Angle b) => new Angle(unchecked(a.Bits + b.Bits));
        public static Angle operator -(Angle a, Angle b) => new Angle(unchecked(a.Bits - b.Bits));
        public static Angle operator -(Angle a) => default(Angle) - a;
        public static Angle operator *(Angle a, int times) => new Angle(unchecked(a.Bits * (uint)times));

        public static bool operator ==(Angle a, Angle b) => a.Bits == b.Bits;
        public static bool operator !=(Angle a, Angle b) => a.Bits != b.Bits;
        public bool Equals(Angle other) => this == other;
        public override bool Equals(object other) => other is Angle it && this == it;
        public override int GetHashCode() => Bits.GetHashCode();
    }
}
