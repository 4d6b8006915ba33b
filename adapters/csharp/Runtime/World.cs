// What a game of state sync supplies.
using System;

namespace FDSync
{
    /// <summary>
    /// A game that only a host or a server simulates. It need not be deterministic. Its methods run on any thread,
    /// one at a time, and cannot use a session. An exception in one closes its room.
    /// With ISaved it outlives its host or its server, and with IDisposable it is told when its match is gone.
    /// </summary>
    public abstract class World
    {
        /// <summary>Makes it that of frame 0.</summary>
        public virtual void Start(Frame frame) { }

        public abstract void Step(Frame frame);

        /// <summary>Lists the entities after each frame. One that is left out has ceased to be.</summary>
        public abstract void Publish(Publisher publisher);

        /// <summary>What the player in a seat controls and sees, or with -1 a spectator.</summary>
        public virtual Sight SightOf(int seat) => Sight.Everything;

        /// <summary>Hides an entity that is within sight, as for a fog of war.</summary>
        public virtual bool MaySee(int seat, uint entity) => true;

        /// <summary>Whether a player predicts an entity besides their own: up to 63.</summary>
        public virtual bool Predicts(int seat, uint entity) => false;

        /// <summary>How many times nearer than it is an entity counts, when more is in sight than fits.</summary>
        public virtual byte Importance(int seat, uint entity) => 1;

        /// <summary>Tells it its room's name, right after Start or Load.</summary>
        public virtual void EnterRoom(string room) { }

        /// <summary>Tells it who has a seat: before the step in which they join, and after Start or Load.</summary>
        public virtual void Welcome(int seat, string user) { }

        /// <summary>Lends it the room's store after each update, which may write every field.</summary>
        public virtual void VisitStore(Store store) { }
    }

    /// <summary>A world whose server keeps a record for each user across its rooms, such as an inventory.</summary>
    public interface IKeepsRecords
    {
        void SaveUser(int seat, StateWriter record);

        /// <summary>The record is null for a new user. Throw to put them out.</summary>
        void LoadUser(int seat, StateReader record);
    }

    /// <summary>From where, and how far, a member sees.</summary>
    public readonly struct Sight
    {
        internal readonly uint Own;
        internal readonly float X, Y, Z, Radius;

        Sight(uint own, float x, float y, float z, float radius) => (Own, X, Y, Z, Radius) = (own, x, y, z, radius);

        public static Sight Everything => From(0, 0, 0, float.MaxValue);

        /// <summary>The player controls this entity, predicts it, and sees up to 32,767 around it.</summary>
        public static Sight Of(uint own, float radius) => new Sight(own, 0, 0, 0, radius);

        /// <summary>It controls nothing, and sees around a point.</summary>
        public static Sight From(float x, float y, float z, float radius) => new Sight(Native.NO_ENTITY, x, y, z, radius);
    }

    /// <summary>Where a world lists its entities. It is valid only during Publish.</summary>
    public sealed unsafe class Publisher
    {
        internal void* Lent;

        internal Publisher() { }

        public void Add(in Entity entity) => Add(entity.With(null, 0));

        /// <summary>With a value of the game's own, which is not blended.</summary>
        public void Add<T>(in Entity entity, T data) where T : unmanaged => Add(entity.With(&data, Plain<T>.Size));

        void Add(FdsyncEntity entity) => Native.Check(Native.fdsync_publish(Lent, &entity));
    }

    /// <summary>A world as sessions and servers know it.</summary>
    public sealed class WorldRules : IMaker
    {
        readonly Func<World> create;

        WorldRules(GameInfo info, Action<Frame> predict, Func<World> create, Type type) =>
            (Info, Predict, this.create, Type) = (info ?? throw new ArgumentNullException(nameof(info)), predict, create, type);

        public GameInfo Info { get; }
        internal Action<Frame> Predict { get; }
        internal Type Type { get; }

        /// <summary>
        /// Predict advances Frame.Group by a frame on a client, ahead of the server. It runs many times for each
        /// frame and on any thread, so it may change nothing else. With null nothing moves until the server says so.
        /// </summary>
        public static WorldRules Of<T>(GameInfo info, Func<T> create, Action<Frame> predict) where T : World =>
            new WorldRules(info, predict, create ?? throw new ArgumentNullException(nameof(create)), typeof(T));

        /// <summary>For a program that only joins.</summary>
        public static WorldRules ForClient(GameInfo info, Action<Frame> predict) => new WorldRules(info, predict, null, null);

        object IMaker.Make() => create();
    }
}
