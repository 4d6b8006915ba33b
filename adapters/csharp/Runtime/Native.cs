// What every call of the C library needs: its name, its errors and its text.
using System;
using System.Text;

namespace FDSync
{
    /// <summary>A call failed, or a session has ended.</summary>
    public sealed class FdsyncException : Exception
    {
        public FdsyncException(ErrorCode code, string message) : base(message) => Code = code;

        public ErrorCode Code { get; }
    }

    // IL2CPP looks for an attribute of this name on a method that C calls.
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) { }
    }

    internal static unsafe partial class Native
    {
        const string Library = "fdsync_c";

        // Whether it gave something. An error is thrown.
        public static bool Check(ErrorCode result) => result < 0 ? throw Error(result) : result == ErrorCode.Ok;

        public static FdsyncException Error(ErrorCode result) => new FdsyncException(result, Text(fdsync_error_message()));

        public static int Length(byte* text)
        {
            int length = 0;
            while (text[length] != 0) length++;
            return length;
        }

        public static string Text(byte* text) => text == null ? null : Encoding.UTF8.GetString(text, Length(text));

        // With its zero byte.
        public static byte[] Utf8(string text)
        {
            if (text == null) return null;
            RefuseZero(text);
            return Encoding.UTF8.GetBytes(text + '\0');
        }

        public static void RefuseZero(string text)
        {
            if (text.IndexOf('\0') >= 0) throw new ArgumentException("A name or a path cannot hold a zero character.");
        }

        public static byte Flag(bool isSet) => isSet ? (byte)1 : (byte)0;
    }
}
