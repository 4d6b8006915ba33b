//! Writes an operator and its assigning form from one expression.

macro_rules! operator {
    ($type:ident + $($rest:tt)*) => { operator!(Add add AddAssign add_assign $type $($rest)*); };
    ($type:ident - $($rest:tt)*) => { operator!(Sub sub SubAssign sub_assign $type $($rest)*); };
    ($type:ident * $($rest:tt)*) => { operator!(Mul mul MulAssign mul_assign $type $($rest)*); };
    ($type:ident / $($rest:tt)*) => { operator!(Div div DivAssign div_assign $type $($rest)*); };
    (
        $trait:ident $method:ident $assign_trait:ident $assign_method:ident
        $type:ident $operand:ty, $doc:literal, |$left:ident, $right:ident| $result:expr
    ) => {
        #[doc = $doc]
        impl core::ops::$trait<$operand> for $type {
            type Output = Self;

            #[inline]
            fn $method(self, $right: $operand) -> Self {
                let $left = self;
                $result
            }
        }

        impl core::ops::$assign_trait<$operand> for $type {
            #[inline]
            fn $assign_method(&mut self, operand: $operand) {
                *self = core::ops::$trait::$method(*self, operand);
            }
        }
    };
}

pub(super) use operator;
