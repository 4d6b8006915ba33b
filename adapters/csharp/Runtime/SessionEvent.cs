// What a session tells the game loop.
namespace FDSync
{
    public delegate void SessionEventHandler(SessionEvent e);

    /// <summary>Something that happened. Its type says which members count.</summary>
    public readonly unsafe ref struct SessionEvent
    {
        readonly FdsyncEvent raw;

        internal SessionEvent(FdsyncEvent raw) => this.raw = raw;

        public SessionEventType Type => raw.type;

        /// <summary>A seat, or -1.</summary>
        public int Seat => (int)raw.seat;

        public int Frame => (int)raw.frame;

        /// <summary>An effect's key, a command's id, an entity's id or a desync's Ruling.</summary>
        public ulong Key => raw.key;

        /// <summary>An effect or an outcome.</summary>
        public Payload Data => new Payload(raw.data);

        public ErrorCode Error => raw.error;

        /// <summary>The error's message, or the path of a desync's report.</summary>
        public string Message => Native.Text(raw.message);
    }
}
