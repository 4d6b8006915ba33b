// What only a world can do with a frame.
namespace FDSync
{
    public sealed unsafe partial class Frame
    {
        readonly EntityLoan group = new EntityLoan(), others = new EntityLoan();

        /// <summary>In a prediction, the seat of the player. Otherwise -1.</summary>
        public int OwnSeat => (int)Raw->own_seat;

        /// <summary>In a prediction, the player's own entity and then the rest of what they predict.</summary>
        public Entities Group()
        {
            FdsyncEntity* first;
            nuint count;
            Native.Check(Native.fdsync_frame_group(Raw, &first, &count));
            return group.Renew(first, count);
        }

        /// <summary>In a prediction, the rest of what is in sight, as the server last sent it.</summary>
        public Entities Surroundings()
        {
            FdsyncEntity* first;
            nuint count;
            Native.Check(Native.fdsync_frame_surroundings(Raw, &first, &count));
            return others.Renew(first, count);
        }

        /// <summary>In a world's Step, every entity as a player saw it at their Stat.ViewTime, to judge a shot in.</summary>
        public Entities SeenBy(int seat, long viewTime)
        {
            FdsyncEntity* first;
            nuint count;
            Native.Check(Native.fdsync_frame_seen_by(Raw, (uint)seat, (ulong)viewTime, &first, &count));
            return others.Renew(first, count);
        }

        /// <summary>In a prediction, replaces the group's entity that has this id, which was published with no value.</summary>
        public bool Move(in Entity entity) => Move(entity.With(null, 0));

        /// <summary>Likewise for one with a value.</summary>
        public bool Move<T>(in Entity entity, T data) where T : unmanaged => Move(entity.With(&data, Plain<T>.Size));

        /// <summary>In a prediction, adds an entity that the server should spawn too, with the same SpawnKey.</summary>
        public uint Spawn(in Entity entity) => Spawn(entity.With(null, 0));

        public uint Spawn<T>(in Entity entity, T data) where T : unmanaged => Spawn(entity.With(&data, Plain<T>.Size));

        public bool Despawn(uint id) => Native.Check(Native.fdsync_frame_despawn(Raw, id));

        /// <summary>As Emit, for those who have a place within sight.</summary>
        public void EmitAt<T>(ulong key, float x, float y, float z, T effect) where T : unmanaged
        {
            float* place = stackalloc float[] { x, y, z };
            Native.Check(Native.fdsync_frame_emit_at(Raw, key, place, &effect, (nuint)Plain<T>.Size));
        }

        /// <summary>As Emit, for those who see an entity.</summary>
        public void EmitOf<T>(ulong key, uint entity, T effect) where T : unmanaged =>
            Native.Check(Native.fdsync_frame_emit_of(Raw, key, entity, &effect, (nuint)Plain<T>.Size));

        internal void Close()
        {
            Lent = null;
            group.Renew(null, 0);
            others.Renew(null, 0);
        }

        bool Move(FdsyncEntity entity) => Native.Check(Native.fdsync_frame_move(Raw, &entity));

        uint Spawn(FdsyncEntity entity)
        {
            uint id;
            Native.Check(Native.fdsync_frame_spawn(Raw, &entity, &id));
            return id;
        }
    }
}
