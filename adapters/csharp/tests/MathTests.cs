// The managed maths against the library's, which is Rust's.
using System;
using System.Linq;
using static FDSync.Tests.Kit;

namespace FDSync.Tests
{
    static unsafe class MathTests
    {
        public static void ManagedArithmeticHasTheLibrarysBits()
        {
            var random = new Random(1);
            int[] edges = { 0, 1, -1, 2, -3, 65535, 65536, -65536, 1 << 24, int.MaxValue, int.MinValue, int.MinValue + 1 };
            int[] all = edges.Concat(Enumerable.Range(0, 200).Select(_ => random.Next(int.MinValue, int.MaxValue) >> random.Next(31))).ToArray();
            foreach (int x in all)
            {
                foreach (int y in all)
                {
                    Fixed a = Fixed.FromBits(x), b = Fixed.FromBits(y);
                    Check((a + b).Bits == Native.fdsync_fixed_add(x, y) && (a - b).Bits == Native.fdsync_fixed_sub(x, y));
                    Check((a * b).Bits == Native.fdsync_fixed_mul(x, y) && (a / b).Bits == Native.fdsync_fixed_div(x, y));
                    Check(Fixed.FromRatio(x, y).Bits == Native.fdsync_fixed_from_ratio(x, y));
                    Check(Wide.FromRatio(x, y).Bits == Native.fdsync_wide_from_ratio(x, y));
                    Check(a * (y >> 16) == a * (Fixed)(y >> 16) && a / (y >> 16) == a / (Fixed)(y >> 16));
                    foreach (int t in edges) Check(Fixed.Lerp(a, b, Fixed.FromBits(t)).Bits == Native.fdsync_fixed_lerp(x, y, t));
                }
            }
            Check(-Fixed.MinValue == Fixed.MaxValue && (Fixed)40000 == Fixed.MaxValue && Wide.MinValue.Abs() == Wide.MaxValue);
        }

        public static void VectorsAndAnglesAgreeWithGeometry()
        {
            Vec2 a = new Vec2(3, 4), x = new Vec2(1, 0);
            Check(a.Length() == 5 && a.Dot(x) == 3 && a.Cross(x) == -4 && (a * 2 + x).Distance(x - a / 1) == 15);
            Check(a.Rotated(Angle.QuarterTurn) == new Vec2(-4, 3) && Vec2.FromAngle(Angle.FromDegrees(180)) == -x);
            Check(new Vec2(0, 9).Normalized().ToAngle().ToDegrees() == 90 && new Vec2(0, 9).ClampLength(2).Y == 2);
            Check(new Vec3(2, 3, 6).Length() == 7 && new Vec3(2, 3, 6).Cross(new Vec3(1, 0, 0)) == new Vec3(0, 6, -3));
            Check(Vec3.RayHit(default, new Vec3(1, 0, 0), 9, new Vec3(5, 0, 0), 1) == 4);
            Check(Vec3.RayHit(default, new Vec3(0, 1, 0), 9, new Vec3(5, 0, 0), 1) == null);
            Check(((Fixed)2).Sqrt().Bits == 92681 && Math.Abs(Wide.One.Sin().ToDouble() - Math.Sin(1)) < 1e-9);
            Check(Fixed.FromRatio(-5, 2).RoundToInt() == -3 && Fixed.FromRatio(-5, 2).ToString() == "-2.5");
        }

        // The library's own tests pin the same draws in Rust.
        public static void AGeneratorDrawsAsRustsDoes()
        {
            var rng = new Rng(7);
            int[] items = { 0, 1, 2, 3, 4 };
            string drawn = $"{rng.Next()} {rng.Below(0)} {rng.Range(int.MinValue, int.MaxValue)} {rng.Range(5, 2)} " +
                $"{rng.Between(-2, 3).Bits} {rng.Chance(2, 3)} {rng.NextAngle().Bits}";
            rng.Shuffle(items);
            Check($"{drawn} {string.Concat(items)}".ToLowerInvariant() == "3335420703 0 1847224729 5 -87944 true 2648318877 12430");
        }
    }
}
