// Checks that a type can travel as its bytes.
using System;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace FDSync
{
    internal static unsafe class Plain<T> where T : unmanaged
    {
        static readonly bool IsPlain = Plain.BytesOf(typeof(T)) >= sizeof(T);

        // Padding holds whatever was in memory, and would desync a game.
        public static int Size => IsPlain ? sizeof(T) : throw new ArgumentException(
            $"{typeof(T).Name} has padding or a pointer, so its bytes differ between machines. " +
            "Give it [StructLayout(LayoutKind.Sequential, Pack = 1)], and at least one field.");
    }

    internal static class Plain
    {
        // Those that its fields take.
        public static int BytesOf(Type type)
        {
            if (type.IsPointer || type == typeof(IntPtr) || type == typeof(UIntPtr)) return 0;
            if (type.IsEnum) return BytesOf(Enum.GetUnderlyingType(type));
            if (type.IsPrimitive) return Buffer.ByteLength(Array.CreateInstance(type, 1));
            int bytes = 0;
            foreach (FieldInfo field in type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic))
            {
                var buffer = field.GetCustomAttribute<FixedBufferAttribute>();
                bytes += buffer == null ? BytesOf(field.FieldType) : buffer.Length * BytesOf(buffer.ElementType);
            }
            return bytes;
        }
    }
}
