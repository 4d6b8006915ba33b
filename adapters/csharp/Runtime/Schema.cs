// The kinds and typed fields of a store.
using System;
using System.Collections.Generic;
using System.Linq;

namespace FDSync
{
    /// <summary>Who may write a field, and how it travels.</summary>
    [Flags]
    public enum FieldFlags : uint
    {
        None = 0,

        /// <summary>Only the newest value travels, as for a cursor.</summary>
        Realtime = Native.FIELD_REALTIME,

        /// <summary>Only the user who created the object, and the room, may write it.</summary>
        Owner = Native.FIELD_OWNER,

        /// <summary>Only the room may write it.</summary>
        Room = Native.FIELD_ROOM,
    }

    /// <summary>Up to 16 kinds of up to 32 fields. Add new ones only after the old, so that stored rooms still open.</summary>
    public sealed unsafe class Schema
    {
        internal readonly List<Kind> Kinds = new List<Kind>();
        internal bool IsInUse;

        public Kind Kind(string name) => Add(name, 0);

        /// <summary>A kind whose objects live only while their creator is connected.</summary>
        public Kind PresenceKind(string name) => Add(name, Native.FIELD_PRESENCE);

        Kind Add(string name, uint flags)
        {
            if (Kinds.Any(kind => kind.Name == name)) throw new ArgumentException($"The kind {name} is declared twice.");
            Kinds.Add(new Kind(this, name, flags));
            return Kinds[Kinds.Count - 1];
        }

        internal FdsyncField* Describe(Scratch scratch, out nuint count)
        {
            IsInUse = true;
            var fields = Kinds.SelectMany(kind => kind.Fields)
                .Select(it => new FdsyncField { kind = scratch.Text(it.Kind.Name), name = scratch.Text(it.Name), flags = it.Flags })
                .ToList();
            count = (nuint)fields.Count;
            return scratch.Array(fields);
        }
    }

    /// <summary>A kind of object. Its methods declare its fields, of which it needs at least one.</summary>
    public sealed class Kind
    {
        internal readonly List<Field> Fields = new List<Field>();
        internal readonly byte[] Utf8;
        internal readonly Schema Schema;
        internal readonly uint Flags;

        internal Kind(Schema schema, string name, uint flags) =>
            (Schema, Name, Utf8, Flags) = (schema, name ?? throw new ArgumentNullException(nameof(name)), Native.Utf8(name), flags);

        public string Name { get; }

        /// <summary>A string, as Rust's String.</summary>
        public Field<string> Text(string name, FieldFlags flags = 0) => new Field<string>(this, name, flags, new TextCodec());

        /// <summary>A whole number, as Rust's i16, i32 or i64.</summary>
        public Field<long> Integer(string name, FieldFlags flags = 0) => new Field<long>(this, name, flags, new IntegerCodec());

        /// <summary>A struct, as its bytes. Rust reads bools, bytes and floats alike.</summary>
        public Field<T> Value<T>(string name, FieldFlags flags = 0) where T : unmanaged => new Field<T>(this, name, flags, new ValueCodec<T>());

        /// <summary>Bytes as they are, for an encoding of your own.</summary>
        public Field<byte[]> Bytes(string name, FieldFlags flags = 0) => new Field<byte[]>(this, name, flags, new BytesCodec());

        /// <summary>A number to which each Merge adds.</summary>
        public NumberField Sum(string name, FieldFlags flags = 0) => new NumberField(this, name, (uint)flags | Native.FIELD_SUM);

        /// <summary>A number that keeps the greatest that was merged.</summary>
        public NumberField Max(string name, FieldFlags flags = 0) => new NumberField(this, name, (uint)flags | Native.FIELD_MAX);

        /// <summary>A number that keeps the least.</summary>
        public NumberField Min(string name, FieldFlags flags = 0) => new NumberField(this, name, (uint)flags | Native.FIELD_MIN);

        /// <summary>The object's place in an ordered list.</summary>
        public ListField List(string name, FieldFlags flags = 0) => new ListField(this, name, (uint)flags | Native.FIELD_LIST);
    }

    /// <summary>A field of one kind.</summary>
    public abstract class Field
    {
        internal readonly byte[] Utf8;
        internal readonly uint Flags;

        private protected Field(Kind kind, string name, uint flags)
        {
            if (kind.Schema.IsInUse) throw new InvalidOperationException($"Declare {name} before its schema is first used.");
            (Kind, Name, Utf8, Flags) = (kind, name, Native.Utf8(name), flags | kind.Flags);
            kind.Fields.Add(this);
        }

        public Kind Kind { get; }
        public string Name { get; }
    }

    /// <summary>A field that holds a T. Of two writes at once, one wins.</summary>
    public sealed class Field<T> : Field
    {
        internal readonly Codec<T> Codec;

        internal Field(Kind kind, string name, FieldFlags flags, Codec<T> codec) : base(kind, name, (uint)flags) => Codec = codec;
    }

    /// <summary>A field into which the room merges numbers.</summary>
    public sealed class NumberField : Field
    {
        internal NumberField(Kind kind, string name, uint flags) : base(kind, name, flags) { }
    }

    /// <summary>A field that puts its object in a list.</summary>
    public sealed class ListField : Field
    {
        internal ListField(Kind kind, string name, uint flags) : base(kind, name, flags) { }
    }
}
