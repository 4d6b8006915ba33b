// Gives the same string for the same name, so that reading names makes no garbage.
namespace FDSync
{
    internal sealed unsafe class NameCache
    {
        const int MaxNames = 1 << 16;

        byte[][] keys = new byte[16][];
        string[] names = new string[16];
        int count;

        public string Get(byte* text)
        {
            if (text == null) return null;
            uint hash = 2166136261;
            for (byte* at = text; *at != 0; at++) hash = (hash ^ *at) * 16777619;
            int mask = keys.Length - 1, slot = (int)(hash & (uint)mask);
            for (; keys[slot] != null; slot = (slot + 1) & mask)
            {
                if (Matches(keys[slot], text)) return names[slot];
            }
            if (++count > keys.Length / 2)
            {
                // It starts again, so names that have gone are forgotten.
                int size = System.Math.Min(keys.Length * 4, 2 * MaxNames);
                (keys, names, count) = (new byte[size][], new string[size], 0);
                return Get(text);
            }
            keys[slot] = new Payload(text, Native.Length(text) + 1).ToArray();
            return names[slot] = Native.Text(text);
        }

        static bool Matches(byte[] key, byte* text)
        {
            for (int i = 0; i < key.Length; i++)
            {
                if (key[i] != text[i]) return false;
            }
            return true;
        }
    }
}
