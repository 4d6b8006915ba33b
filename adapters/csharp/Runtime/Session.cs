// A session's life: opening it, updating it and its events.
using System;

namespace FDSync
{
    /// <summary>One machine's part in a room, or a replay. A thread of its own keeps the connection between updates.</summary>
    public sealed unsafe partial class Session : Handle
    {
        readonly Subject subject;
        readonly StateReader reader = new StateReader();
        readonly EntityLoan entities = new EntityLoan();
        readonly bool isReplay;
        FdsyncView view;
        bool isTelling, isDisposeDue;

        Session(object of, Setup setup)
        {
            (isReplay, subject) = (setup.IsReplay, new Subject(of));
            using var scratch = new Scratch();
            void* opened = null;
            try
            {
                FdsyncSetup described = setup.Describe(subject, scratch);
                Native.Check(Native.fdsync_open(&described, &opened));
            }
            finally
            {
                if (opened == null) subject.Binding.Free();
            }
            Adopt(opened);
            Store = new Store(subject.Info.Schema, this);
        }

        /// <summary>Begins a session of a game, which no other session may have. Update tells how the connection fares.</summary>
        public static Session Open(IGame game, Setup setup) => new Session(game, setup);

        /// <summary>Begins a session of a world.</summary>
        public static Session Open(WorldRules world, Setup setup) => new Session(world, setup);

        /// <summary>Begins a session of an app that has only a store.</summary>
        public static Session OpenStore(GameInfo app, Setup setup) => new Session(app, setup);

        /// <summary>Every event, before the one for its type.</summary>
        public event SessionEventHandler Event;

        /// <summary>The room has let the session in, for the first time or again.</summary>
        public event SessionEventHandler Connected;

        /// <summary>The room has fallen silent, and the session is trying to get back in.</summary>
        public event SessionEventHandler Reconnecting;

        /// <summary>The session is out for good.</summary>
        public event SessionEventHandler Disconnected;

        /// <summary>A seat was taken or given up, or its player changed something.</summary>
        public event SessionEventHandler SeatChanged;

        /// <summary>There is a state of a new match.</summary>
        public event SessionEventHandler MatchStarted;

        /// <summary>Data is the outcome, or empty if the match was cut short.</summary>
        public event SessionEventHandler MatchEnded;

        /// <summary>Play this effect now. It will be confirmed or cancelled.</summary>
        public event SessionEventHandler EffectPredicted;

        /// <summary>A predicted effect really happened.</summary>
        public event SessionEventHandler EffectConfirmed;

        /// <summary>A predicted effect did not happen after all.</summary>
        public event SessionEventHandler EffectCancelled;

        public Store Store { get; }

        /// <summary>As of the last update, like the next four.</summary>
        public Status Status => view.status;

        public Seats LocalSeats => new Seats(view.local_seats);

        /// <summary>The frame that the game is at, with predictions.</summary>
        public int Frame => (int)view.frame;

        /// <summary>The newest that no rollback can change.</summary>
        public int ConfirmedFrame => (int)view.confirmed_frame;

        /// <summary>How far to blend from the previous state to the game's for smooth motion, from 0 to 1.</summary>
        public float Blend => view.blend;

        /// <summary>Whether a game has a state to draw.</summary>
        public bool HasState => view.state.data != null;

        /// <summary>The state one frame before the game's, or null. It is valid until the next use of this, or update.</summary>
        public StateReader PreviousState => HasState && view.previous_state.data != null
            ? reader.Begin(view.previous_state.data, view.previous_state.len) : null;

        /// <summary>Why the session is out of its room, or null.</summary>
        public FdsyncException Error { get; private set; }

        /// <summary>A copy of the newest state that no rollback can change, for StartFrom. Null before the first match.</summary>
        public byte[] SaveConfirmedState() =>
            view.confirmed_state.data == null ? null : new Payload(view.confirmed_state).ToArray();

        /// <summary>
        /// Call it once per rendered frame. It runs the logic frames that are due, and raises the events. It never
        /// waits for the network. False once the session is out of its room: see Error.
        /// A replay plays its next frame instead, and gives false at its end.
        /// </summary>
        public bool Update()
        {
            BeginCall();
            FdsyncView filled = view;
            ErrorCode result = isReplay ? Native.fdsync_replay_step(Raw, &filled) : Native.fdsync_update(Raw, &filled);
            return Conclude(result, filled);
        }

        /// <summary>Goes to a frame of a replay, or to the nearest that it has.</summary>
        public void Seek(int frame)
        {
            BeginCall();
            FdsyncView filled = view;
            Conclude(Native.fdsync_replay_seek(Raw, checked((uint)frame), &filled), filled);
        }

        /// <summary>Sleeps until the next logic frame is due. It paces a loop that has no display to do so.</summary>
        public void Wait() => Native.Check(Native.fdsync_wait(Raw));

        /// <summary>The next of the frames that the last update confirmed. Its hash covers the whole match so far.</summary>
        public bool TryGetConfirmed(out int frame, out ulong hash)
        {
            (uint id, ulong found) = (0, 0);
            bool isThere = Native.Check(Native.fdsync_poll_confirmed(Raw, &id, &found));
            (frame, hash) = ((int)id, found);
            return isThere;
        }

        void BeginCall()
        {
            // It would free what the event that is being handled points to.
            if (isTelling) throw new InvalidOperationException("A session cannot be updated from one of its events.");
            reader.Begin(null, 0);
        }

        bool Conclude(ErrorCode result, FdsyncView filled)
        {
            view = filled;
            bool isMistake = isReplay || result == ErrorCode.Busy || result == ErrorCode.State || result == ErrorCode.Panic;
            FdsyncException error = result < 0 && (isMistake || Error == null) ? Native.Error(result) : null;
            if (!isMistake) Error = Error ?? error;
            subject.Binding.Fault.ThrowIfAny();
            if (isMistake && error != null) throw error;
            isTelling = true;
            try
            {
                FdsyncEvent next;
                while (!isDisposeDue && Native.Check(Native.fdsync_poll_event(Raw, &next))) Tell(new SessionEvent(next));
                while (!isDisposeDue && Store.TellNext()) { }
            }
            finally
            {
                isTelling = false;
                if (isDisposeDue) Dispose();
            }
            return result == ErrorCode.Ok && !IsDisposed;
        }

        void Tell(SessionEvent e)
        {
            Event?.Invoke(e);
            SessionEventHandler handler = e.Type switch
            {
                SessionEventType.Connected => Connected,
                SessionEventType.Reconnecting => Reconnecting,
                SessionEventType.Disconnected => Disconnected,
                SessionEventType.SeatChanged => SeatChanged,
                SessionEventType.MatchStarted => MatchStarted,
                SessionEventType.MatchEnded => MatchEnded,
                SessionEventType.EffectPredicted => EffectPredicted,
                SessionEventType.EffectConfirmed => EffectConfirmed,
                SessionEventType.EffectCancelled => EffectCancelled,
                _ => null,
            };
            handler?.Invoke(e);
        }

        // In a handler the event still points into the session, so it is freed when that returns.
        private protected override bool PutsOffDispose() => isDisposeDue = isTelling;

        private protected override ErrorCode Free(void* handle) => Native.fdsync_free(handle);

        private protected override void Freed()
        {
            view = new FdsyncView { status = Status.Disconnected };
            reader.Begin(null, 0);
            entities.Renew(null, 0);
            subject.Binding.Free();
        }
    }
}
