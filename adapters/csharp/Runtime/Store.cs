// The shared objects of a room.
using System;
using System.Collections.Generic;
using System.Text;

namespace FDSync
{
    /// <summary>
    /// Named objects with typed fields, which converge for everyone in a room. A name has 1 to 32 bytes. Writes
    /// show at once, and Commit sends them as one.
    /// </summary>
    public sealed unsafe class Store
    {
        const int NameSize = (int)Native.NAME_SIZE, MaxValue = Codec<object>.MaxBytes;

        readonly Schema schema;
        readonly Session session;
        readonly NameCache names = new NameCache();
        readonly byte[] objectName = new byte[NameSize], listName = new byte[NameSize];
        // Room for a value and an expected one.
        byte[] values;
        // A room's own, during a world's visit.
        internal void* Lent;

        internal Store(Schema schema, Session session) => (this.schema, this.session) = (schema, session);

        /// <summary>Raised by Session.Update. Reads show all of a commit before its first change is told.</summary>
        public event StoreEventHandler Changed;

        void* Raw => session != null ? session.Raw : Lent != null ? Lent : throw new InvalidOperationException("The visit is over.");

        byte[] Values => values ??= new byte[2 * MaxValue];

        /// <summary>The user whom the room knows this session as, or null until it has said.</summary>
        public string User
        {
            get
            {
                byte* user = stackalloc byte[NameSize];
                return Native.Check(Native.fdsync_store_user(Raw, user, NameSize)) ? names.Get(user) : null;
            }
        }

        /// <summary>A name for a new object, which no other writer will choose.</summary>
        public string UniqueName()
        {
            byte* name = stackalloc byte[NameSize];
            Native.Check(Native.fdsync_store_unique_name(Raw, name, NameSize));
            return Native.Text(name);
        }

        /// <summary>Makes an object exist, if it does not.</summary>
        public void Create(Kind kind, string name)
        {
            fixed (byte* of = kind.Utf8, it = Name(name)) Native.Check(Native.fdsync_store_create(Raw, of, it));
        }

        public void Delete(Kind kind, string name)
        {
            fixed (byte* of = kind.Utf8, it = Name(name)) Native.Check(Native.fdsync_store_delete(Raw, of, it));
        }

        public bool Contains(Kind kind, string name)
        {
            fixed (byte* of = kind.Utf8, it = Name(name)) return Native.Check(Native.fdsync_store_contains(Raw, of, it));
        }

        /// <summary>The user who created an object whose kind has an Owner field or is of presence, or null.</summary>
        public string OwnerOf(Kind kind, string name)
        {
            byte* owner = stackalloc byte[NameSize];
            fixed (byte* of = kind.Utf8, it = Name(name))
            {
                return Native.Check(Native.fdsync_store_owner(Raw, of, it, owner, NameSize)) ? names.Get(owner) : null;
            }
        }

        /// <summary>The names of a kind's objects, sorted. Give a list to fill, and it makes no garbage.</summary>
        public List<string> Objects(Kind kind, List<string> into = null)
        {
            byte** first;
            nuint count;
            fixed (byte* of = kind.Utf8) Native.Check(Native.fdsync_store_objects(Raw, of, &first, &count));
            return Fill(into, first, count);
        }

        /// <summary>False if the field is not set, or holds no T.</summary>
        public bool TryGet<T>(string name, Field<T> field, out T value)
        {
            nuint length;
            value = default;
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name), to = Values)
            {
                // The library clears all the room that it is given, so it gets little at first.
                const int Usual = 256;
                if (!Native.Check(Native.fdsync_store_get(Raw, kind, it, of, to, Usual, &length))) return false;
                if (length > Usual && !Native.Check(Native.fdsync_store_get(Raw, kind, it, of, to, MaxValue, &length))) return false;
                return length <= MaxValue && field.Codec.TryRead(new Payload(to, (int)length), out value);
            }
        }

        /// <summary>The value, or the default of T.</summary>
        public T Get<T>(string name, Field<T> field) => TryGet(name, field, out T value) ? value : default;

        /// <summary>The number, or 0.</summary>
        public long Get(string name, NumberField field)
        {
            long number;
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name))
            {
                Native.Check(Native.fdsync_store_get_number(Raw, kind, it, of, &number));
            }
            return number;
        }

        public void Set<T>(string name, Field<T> field, T value)
        {
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name), data = Values)
            {
                Native.Check(Native.fdsync_store_set(Raw, kind, it, of, data, (nuint)field.Codec.Write(value, data)));
            }
        }

        /// <summary>Writes a field if the room's copy holds what is expected. Otherwise the room refuses the whole commit.</summary>
        public void CompareAndSet<T>(string name, Field<T> field, T expected, T value)
        {
            fixed (byte* held = &Values[MaxValue]) Swap(name, field, held, field.Codec.Write(expected, held), value);
        }

        /// <summary>Likewise if the room's copy has no value.</summary>
        public void SetIfUnset<T>(string name, Field<T> field, T value) => Swap(name, field, null, 0, value);

        /// <summary>Takes the value out of a field that is not realtime, or an object out of its list.</summary>
        public void Unset(string name, Field field)
        {
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name)) Native.Check(Native.fdsync_store_unset(Raw, kind, it, of));
        }

        /// <summary>Has the room merge a number into a field by its rule.</summary>
        public void Merge(string name, NumberField field, long number)
        {
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name)) Native.Check(Native.fdsync_store_merge(Raw, kind, it, of, number));
        }

        /// <summary>Puts or moves an object to an index of a list, by default last.</summary>
        public void Insert(string name, ListField field, string list, int index = int.MaxValue)
        {
            if (index < 0) throw new ArgumentOutOfRangeException(nameof(index));
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name), into = Encode(list, listName))
            {
                Native.Check(Native.fdsync_store_list_insert(Raw, kind, it, of, into, (nuint)index));
            }
        }

        /// <summary>The names of a list's objects, in order. Give a list to fill, and it makes no garbage.</summary>
        public List<string> List(ListField field, string list, List<string> into = null)
        {
            byte** first;
            nuint count;
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(list))
            {
                Native.Check(Native.fdsync_store_list(Raw, kind, of, it, &first, &count));
            }
            return Fill(into, first, count);
        }

        /// <summary>
        /// Sends the writes since the last commit as one, or throws and drops them all. The room's answer is an
        /// event with the id. There is none if only realtime fields were written.
        /// </summary>
        public uint? Commit(bool isUndoable = false)
        {
            uint id;
            Native.Check(isUndoable ? Native.fdsync_store_commit_undoable(Raw, &id) : Native.fdsync_store_commit(Raw, &id));
            return id == Native.NO_COMMIT ? (uint?)null : id;
        }

        /// <summary>Likewise for a confirmed effect. Every player may do so: the room applies only the first.</summary>
        public uint? CommitEffect(SessionEvent effect)
        {
            uint id;
            Native.Check(Native.fdsync_store_commit_effect(Raw, (uint)effect.Frame, effect.Key, &id));
            return id == Native.NO_COMMIT ? (uint?)null : id;
        }

        /// <summary>Drops the writes since the last commit.</summary>
        public void Discard() => Native.Check(Native.fdsync_store_discard(Raw));

        /// <summary>Takes back this session's last undoable commit, and leaves what others have written. False if there is none.</summary>
        public bool Undo() => Native.Check(Native.fdsync_store_undo(Raw));

        public bool Redo() => Native.Check(Native.fdsync_store_redo(Raw));

        /// <summary>After Diverged, drops this copy for the room's.</summary>
        public void TakeRoomsCopy() => Native.Check(Native.fdsync_store_take_rooms_copy(Raw));

        /// <summary>While this is on, a host acts on its room's own copy, which may write every field. Commit before turning it off.</summary>
        public void ActAsRoom(bool isOn) => Native.Check(Native.fdsync_store_act_as_room(Raw, Native.Flag(isOn)));

        /// <summary>Saves this session's copy to a file. False while the store is loading.</summary>
        public bool SaveCopy(string path)
        {
            fixed (byte* text = Native.Utf8(path)) return Native.Check(Native.fdsync_store_save_copy(Raw, text));
        }

        /// <summary>Replaces the store of a hosted room with a saved one, for every member.</summary>
        public void Load(string path)
        {
            fixed (byte* text = Native.Utf8(path)) Native.Check(Native.fdsync_store_load(Raw, text));
        }

        // False if there was no event.
        internal bool TellNext()
        {
            FdsyncStoreEvent raw;
            if (!Native.Check(Native.fdsync_store_poll_event(Raw, &raw))) return false;
            if (Changed == null) return true;
            string kindName = names.Get(raw.kind), fieldName = names.Get(raw.field);
            (Kind kind, Field field) = (null, null);
            foreach (Kind it in schema.Kinds) kind = it.Name == kindName ? it : kind;
            for (int i = 0; i < kind?.Fields.Count; i++) field = kind.Fields[i].Name == fieldName ? kind.Fields[i] : field;
            Changed(new StoreEvent(raw, kind, names.Get(raw.@object), field));
            return true;
        }

        void Swap<T>(string name, Field<T> field, byte* held, int heldLength, T value)
        {
            fixed (byte* kind = field.Kind.Utf8, of = field.Utf8, it = Name(name), data = Values)
            {
                nuint length = (nuint)field.Codec.Write(value, data);
                Native.Check(Native.fdsync_store_compare_and_set(Raw, kind, it, of, held, (nuint)heldLength, data, length));
            }
        }

        List<string> Fill(List<string> into, byte** first, nuint count)
        {
            (into ??= new List<string>()).Clear();
            for (nuint i = 0; i < count; i++) into.Add(names.Get(first[i]));
            return into;
        }

        byte[] Name(string name) => Encode(name, objectName);

        static byte[] Encode(string name, byte[] to)
        {
            if (Encoding.UTF8.GetByteCount(name) > 32) throw new ArgumentException($"The name {name} has over 32 bytes.");
            Native.RefuseZero(name);
            to[Encoding.UTF8.GetBytes(name, 0, name.Length, to, 0)] = 0;
            return to;
        }
    }
}
