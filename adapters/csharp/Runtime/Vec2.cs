// A vector of two fixed-point numbers.
using System;

namespace FDSync
{
    /// <summary>A point or a direction, with the same bits on every machine and as in Rust.</summary>
    public struct Vec2 : IEquatable<Vec2>
    {
        public Fixed X, Y;

        public Vec2(Fixed x, Fixed y) => (X, Y) = (x, y);

        Vec2(FdsyncVec2 raw) => this = new Vec2(Fixed.FromBits(raw.x), Fixed.FromBits(raw.y));

        readonly FdsyncVec2 Raw => new FdsyncVec2 { x = X.Bits, y = Y.Bits };

        public static Vec2 operator +(Vec2 a, Vec2 b) => new Vec2(a.X + b.X, a.Y + b.Y);
        public static Vec2 operator -(Vec2 a, Vec2 b) => new Vec2(a.X - b.X, a.Y - b.Y);
        public static Vec2 operator -(Vec2 a) => new Vec2(-a.X, -a.Y);
        public static Vec2 operator *(Vec2 a, Fixed b) => new Vec2(a.X * b, a.Y * b);
        public static Vec2 operator *(Vec2 a, int b) => new Vec2(a.X * b, a.Y * b);
        public static Vec2 operator /(Vec2 a, Fixed b) => new Vec2(a.X / b, a.Y / b);
        public static Vec2 operator /(Vec2 a, int b) => new Vec2(a.X / b, a.Y / b);
        public static Vec2 Lerp(Vec2 a, Vec2 b, Fixed t) => new Vec2(Fixed.Lerp(a.X, b.X, t), Fixed.Lerp(a.Y, b.Y, t));

        public readonly Wide Dot(Vec2 other) => Wide.FromBits(Native.fdsync_vec2_dot(Raw, other.Raw));
        public readonly Fixed Length() => Fixed.FromBits(Native.fdsync_vec2_length(Raw));
        public readonly Fixed Distance(Vec2 other) => Fixed.FromBits(Native.fdsync_vec2_distance(Raw, other.Raw));

        /// <summary>The same direction at length 1. Zero stays zero.</summary>
        public readonly Vec2 Normalized() => new Vec2(Native.fdsync_vec2_normalize(Raw));

        /// <summary>Shortened if it is longer.</summary>
        public readonly Vec2 ClampLength(Fixed max) => new Vec2(Native.fdsync_vec2_clamp_length(Raw, max.Bits));

        /// <summary>The z of the cross product.</summary>
        public readonly Wide Cross(Vec2 other) => Wide.FromBits(Native.fdsync_vec2_cross(Raw, other.Raw));

        public readonly Angle ToAngle() => Angle.Atan2(Y, X);
        public readonly Vec2 Rotated(Angle angle) => new Vec2(Native.fdsync_vec2_rotate(Raw, angle.Bits));
        public static Vec2 FromAngle(Angle angle) => new Vec2(Native.fdsync_vec2_from_angle(angle.Bits));

        public static bool operator ==(Vec2 a, Vec2 b) => a.X == b.X && a.Y == b.Y;
        public static bool operator !=(Vec2 a, Vec2 b) => !(a == b);
        public readonly bool Equals(Vec2 other) => this == other;
        public override readonly bool Equals(object other) => other is Vec2 it && this == it;
        public override readonly int GetHashCode() => unchecked(X.Bits * 31 + Y.Bits);
        public override readonly string ToString() => $"({X}, {Y})";
    }
}
