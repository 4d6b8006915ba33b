// A vector of three fixed-point numbers.
using System;

namespace FDSync
{
    /// <summary>A point or a direction, with the same bits on every machine and as in Rust.</summary>
    public struct Vec3 : IEquatable<Vec3>
    {
        public Fixed X, Y, Z;

        public Vec3(Fixed x, Fixed y, Fixed z) => (X, Y, Z) = (x, y, z);

        Vec3(FdsyncVec3 raw) => this = new Vec3(Fixed.FromBits(raw.x), Fixed.FromBits(raw.y), Fixed.FromBits(raw.z));

        readonly FdsyncVec3 Raw => new FdsyncVec3 { x = X.Bits, y = Y.Bits, z = Z.Bits };

        public static Vec3 operator +(Vec3 a, Vec3 b) => new Vec3(a.X + b.X, a.Y + b.Y, a.Z + b.Z);
        public static Vec3 operator -(Vec3 a, Vec3 b) => new Vec3(a.X - b.X, a.Y - b.Y, a.Z - b.Z);
        public static Vec3 operator -(Vec3 a) => new Vec3(-a.X, -a.Y, -a.Z);
        public static Vec3 operator *(Vec3 a, Fixed b) => new Vec3(a.X * b, a.Y * b, a.Z * b);
        public static Vec3 operator *(Vec3 a, int b) => new Vec3(a.X * b, a.Y * b, a.Z * b);
        public static Vec3 operator /(Vec3 a, Fixed b) => new Vec3(a.X / b, a.Y / b, a.Z / b);
        public static Vec3 operator /(Vec3 a, int b) => new Vec3(a.X / b, a.Y / b, a.Z / b);
        public static Vec3 Lerp(Vec3 a, Vec3 b, Fixed t) => new Vec3(Fixed.Lerp(a.X, b.X, t), Fixed.Lerp(a.Y, b.Y, t), Fixed.Lerp(a.Z, b.Z, t));

        public readonly Wide Dot(Vec3 other) => Wide.FromBits(Native.fdsync_vec3_dot(Raw, other.Raw));
        public readonly Fixed Length() => Fixed.FromBits(Native.fdsync_vec3_length(Raw));
        public readonly Fixed Distance(Vec3 other) => Fixed.FromBits(Native.fdsync_vec3_distance(Raw, other.Raw));

        /// <summary>The same direction at length 1. Zero stays zero.</summary>
        public readonly Vec3 Normalized() => new Vec3(Native.fdsync_vec3_normalize(Raw));

        /// <summary>Shortened if it is longer.</summary>
        public readonly Vec3 ClampLength(Fixed max) => new Vec3(Native.fdsync_vec3_clamp_length(Raw, max.Bits));

        public readonly Vec3 Cross(Vec3 other) => new Vec3(Native.fdsync_vec3_cross(Raw, other.Raw));

        /// <summary>How far along a ray a sphere begins: 0 if the ray starts inside, and null if it misses.</summary>
        public static Fixed? RayHit(Vec3 origin, Vec3 direction, Fixed length, Vec3 centre, Fixed radius)
        {
            int bits = Native.fdsync_ray_hit(origin.Raw, direction.Raw, length.Bits, centre.Raw, radius.Bits);
            return bits < 0 ? (Fixed?)null : Fixed.FromBits(bits);
        }

        public static bool operator ==(Vec3 a, Vec3 b) => a.X == b.X && a.Y == b.Y && a.Z == b.Z;
        public static bool operator !=(Vec3 a, Vec3 b) => !(a == b);
        public readonly bool Equals(Vec3 other) => this == other;
        public override readonly bool Equals(object other) => other is Vec3 it && this == it;
        public override readonly int GetHashCode() => unchecked((X.Bits * 31 + Y.Bits) * 31 + Z.Bits);
        public override readonly string ToString() => $"({X}, {Y}, {Z})";
    }
}
