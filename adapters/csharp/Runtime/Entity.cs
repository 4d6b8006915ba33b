// What clients see of one thing in a world.
using System;

namespace FDSync
{
    /// <summary>One thing in a world. The library blends its floats, and only the bytes that change travel.</summary>
    public struct Entity
    {
        /// <summary>Below Option.HostMaxEntities. A predicted spawn has one of 2^31 or more.</summary>
        public uint Id;

        /// <summary>Sight is a sphere, and is looked up by X and Y.</summary>
        public float X, Y, Z;

        /// <summary>Radians, which are blended the short way.</summary>
        public float Angle;

        /// <summary>A unit quaternion, or all zero.</summary>
        public (float X, float Y, float Z, float W) Rotation;

        /// <summary>Numbers of the game's that are blended in a straight line.</summary>
        public (float A, float B, float C, float D) Values;

        /// <summary>The entity that it is drawn on.</summary>
        public uint? Parent;

        /// <summary>Where on that, turned by the parent's rotation.</summary>
        public (float X, float Y, float Z) Offset;

        /// <summary>Matches a predicted spawn to the server's entity: a number below 2^31 that both work out alike.</summary>
        public uint? SpawnKey;

        /// <summary>Change it when the entity teleports, and it is not drawn on its way.</summary>
        public byte Jumps;

        /// <summary>It is published to be seen at any distance.</summary>
        public bool IsAlwaysVisible;

        public bool IsOwn { get; private set; }
        public bool IsPredicted { get; private set; }

        internal static unsafe Entity From(FdsyncEntity* it) => new Entity
        {
            Id = it->id,
            X = it->position[0],
            Y = it->position[1],
            Z = it->position[2],
            Angle = it->angle,
            Rotation = (it->rotation[0], it->rotation[1], it->rotation[2], it->rotation[3]),
            Values = (it->values[0], it->values[1], it->values[2], it->values[3]),
            Parent = (it->flags & Native.ENTITY_ATTACHED) != 0 ? it->parent : (uint?)null,
            Offset = (it->offset[0], it->offset[1], it->offset[2]),
            SpawnKey = (it->flags & Native.ENTITY_KEYED) != 0 ? it->spawn_key : (uint?)null,
            Jumps = (byte)it->jumps,
            IsOwn = (it->flags & Native.ENTITY_OWN) != 0,
            IsPredicted = (it->flags & Native.ENTITY_PREDICTED) != 0,
        };

        internal readonly unsafe FdsyncEntity With(void* data, int length)
        {
            var it = new FdsyncEntity
            {
                id = Id,
                flags = (IsAlwaysVisible ? Native.ENTITY_ALWAYS_VISIBLE : 0) | (Parent.HasValue ? Native.ENTITY_ATTACHED : 0)
                    | (SpawnKey.HasValue ? Native.ENTITY_KEYED : 0),
                angle = Angle,
                parent = Parent ?? 0,
                spawn_key = SpawnKey ?? 0,
                jumps = Jumps,
                data = new FdsyncBytes { data = data, len = (nuint)length },
            };
            (it.position[0], it.position[1], it.position[2]) = (X, Y, Z);
            (it.rotation[0], it.rotation[1], it.rotation[2], it.rotation[3]) = Rotation;
            (it.values[0], it.values[1], it.values[2], it.values[3]) = Values;
            (it.offset[0], it.offset[1], it.offset[2]) = Offset;
            return it;
        }
    }

    // The library's array of entities, which each call that gives entities replaces.
    internal sealed unsafe class EntityLoan
    {
        public FdsyncEntity* First;
        public int Count, Generation;

        public Entities Renew(FdsyncEntity* first, nuint count)
        {
            First = first;
            (Count, Generation) = ((int)count, Generation + 1);
            return new Entities(this);
        }
    }

    /// <summary>Entities that the library lends, until the next call that gives some or the end of the frame.</summary>
    public readonly unsafe ref struct Entities
    {
        readonly EntityLoan loan;
        readonly int generation;

        internal Entities(EntityLoan loan) => (this.loan, generation, Count) = (loan, loan.Generation, loan.Count);

        public int Count { get; }

        public Entity this[int index] => Entity.From(At(index));

        /// <summary>The value that an entity was published with, cut or padded with zeros.</summary>
        public T Data<T>(int index) where T : unmanaged => new Payload(At(index)->data).As<T>();

        FdsyncEntity* At(int index)
        {
            if ((uint)index >= (uint)Count) throw new IndexOutOfRangeException();
            return generation == loan.Generation ? loan.First + index : throw new InvalidOperationException("The entities have been replaced.");
        }
    }
}
