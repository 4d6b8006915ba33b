// What a store tells its app.
namespace FDSync
{
    public delegate void StoreEventHandler(StoreEvent e);

    /// <summary>Something that happened to the store. Its type says which members count.</summary>
    public readonly unsafe ref struct StoreEvent
    {
        readonly FdsyncStoreEvent raw;

        internal StoreEvent(FdsyncStoreEvent raw, Kind kind, string name, Field field)
        {
            this.raw = raw;
            (Kind, Name, Field) = (kind, name, field);
        }

        public StoreEventType Type => raw.type;
        public Kind Kind { get; }

        /// <summary>The object's name.</summary>
        public string Name { get; }

        public Field Field { get; }

        /// <summary>The value of a NumberField.</summary>
        public long Number => raw.number;

        /// <summary>Whether this user made the change.</summary>
        public bool IsLocal => raw.is_local != 0;

        /// <summary>What Commit returned, if this is the room's answer to that.</summary>
        public uint Commit => raw.commit;

        public ErrorCode Error => raw.error;
        public string Message => Native.Text(raw.message);

        /// <summary>The new value, if this event sets that field.</summary>
        public bool TryGet<T>(Field<T> field, out T value)
        {
            value = default;
            return Type == StoreEventType.Set && Field == field && field.Codec.TryRead(new Payload(raw.data), out value);
        }
    }
}
