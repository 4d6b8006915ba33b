// Native memory for the arguments of one call that is not in a frame's path.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace FDSync
{
    internal sealed unsafe class Scratch : IDisposable
    {
        readonly List<IntPtr> blocks = new List<IntPtr>();

        public T* Array<T>(IReadOnlyList<T> items) where T : unmanaged
        {
            blocks.Add(Marshal.AllocHGlobal(Math.Max(1, items.Count * sizeof(T))));
            var first = (T*)blocks[blocks.Count - 1];
            for (int i = 0; i < items.Count; i++) first[i] = items[i];
            return first;
        }

        public T* Value<T>(T value) where T : unmanaged => Array(new[] { value });

        public byte* Text(string text) => text == null ? null : Array(Native.Utf8(text));

        public void Dispose()
        {
            foreach (IntPtr block in blocks) Marshal.FreeHGlobal(block);
            blocks.Clear();
        }
    }
}
